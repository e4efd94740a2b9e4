#include "tuner/ptx/analysis/divergence.hpp"

#include <algorithm>
#include "tuner/ptx/analysis/dominators.hpp"

namespace lt::ptx {
namespace {

// Of the reversed graph, in which the end is node 0 and each block has its number plus one.
DominatorTree post_dominators(const Flow& flow) {
  const std::size_t count = flow.successors().size();
  std::vector<std::vector<std::size_t>> predecessors(count);
  for (std::size_t block = 0; block < count; ++block) {
    for (const std::size_t successor : flow.successors()[block])
      predecessors[(successor + 1) % count].push_back(block + 1);
  }
  return DominatorTree(predecessors);
}

BranchRegion region_of(const Flow& flow, std::size_t branch, const DominatorTree& tree) {
  const std::size_t count = flow.successors().size();
  const std::size_t first = flow.instructions()[branch].block;
  const std::size_t join = (tree.parent_of(first + 1) + count - 1) % count;
  BranchRegion region{branch, flow.start_of(join), std::vector<bool>(flow.instructions().size())};
  std::vector<bool> is_seen(count);
  is_seen[join] = true;
  for (std::vector<std::size_t> waiting = flow.successors()[first]; !waiting.empty();) {
    const std::size_t block = waiting.back();
    waiting.pop_back();
    if (is_seen[block]) continue;
    is_seen[block] = true;
    for (std::size_t index = flow.start_of(block); index < flow.start_of(block + 1); ++index)
      region.contains[index] = true;
    waiting.insert(waiting.end(), flow.successors()[block].begin(), flow.successors()[block].end());
  }
  region.contains[branch] = true;
  region.size = static_cast<std::size_t>(std::ranges::count(region.contains, true));
  return region;
}

}  // namespace

std::vector<BranchRegion> divergent_regions(const Flow& flow, const std::function<bool(const Name&)>& name_differs,
                                            const std::function<bool(const Instruction&)>& result_differs) {
  std::vector<bool> differs(flow.names().size());
  std::vector<NameId> waiting;
  const auto mark = [&](NameId name) {
    if (!differs[name]) waiting.push_back(name);
    differs[name] = true;
  };
  for (NameId id = 0; id < differs.size(); ++id) {
    if (name_differs(flow.names()[id])) mark(id);
  }
  for (const Instruction& instruction : flow.instructions()) {
    if (result_differs(instruction) || reads_carry(*instruction.statement))
      std::ranges::for_each(instruction.results(), mark);
  }

  const DominatorTree tree = post_dominators(flow);
  std::vector<BranchRegion> regions;
  while (!waiting.empty()) {
    const NameId name = waiting.back();
    waiting.pop_back();
    for (const std::size_t user : flow.users_of(name)) {
      std::ranges::for_each(flow.instructions()[user].results(), mark);
      if (flow.instructions()[user].effect != Effect::control) continue;
      // What is set on only one of the paths differs too.
      const BranchRegion& region = regions.emplace_back(region_of(flow, user, tree));
      for (std::size_t index = 0; index < region.contains.size(); ++index) {
        if (region.contains[index]) std::ranges::for_each(flow.instructions()[index].results(), mark);
      }
    }
  }
  return regions;
}

const Instruction* find_in(const Flow& flow, const std::vector<BranchRegion>& regions,
                           const std::function<bool(const Instruction&)>& is_wanted) {
  for (std::size_t index = 0; index < flow.instructions().size(); ++index) {
    const auto has_it = [&](const BranchRegion& region) { return region.contains[index]; };
    if (is_wanted(flow.instructions()[index]) && std::ranges::any_of(regions, has_it))
      return &flow.instructions()[index];
  }
  return nullptr;
}

}  // namespace lt::ptx
