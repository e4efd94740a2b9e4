#include "tuner/tune/rewrite/proposals.hpp"

#include <algorithm>

namespace lt {
namespace {

// Each old index must fit the 32 bits in which a new thread works it out.
bool has_small_indices(const Launch& launch) {
  constexpr std::int64_t most = std::int64_t{1} << 31;
  return launch.grid.x * launch.block.x < most && launch.grid.y * launch.block.y < most;
}

std::vector<Rewrites> regroupings(const Launch& launch, bool reshapes, bool coarsens) {
  const bool has_rows = launch.grid.y * launch.block.y > 1;
  const bool has_layers = launch.grid.z * launch.block.z > 1;
  std::vector<Dim3> blocks{{128}, {256}, {32}, {64}, {512}, {1024}};
  if (has_rows) blocks = {{32, 4}, {128}, {32, 8}, {64, 4}, {256}, {16, 16}, {32, 16}, {8, 8}, {32}};
  if (has_layers) blocks.insert(blocks.end(), {{32, 1, 4}, {32, has_rows ? 2 : 1, 8}});
  std::vector<Rewrites> all;
  for (std::size_t rank = 0; reshapes && rank < blocks.size(); ++rank) {
    all.push_back({.reshape = blocks[rank]});
    if (has_rows && rank < 3) all.push_back({.reshape = blocks[rank], .swap_axes = true});
    for (const int threads : {2, 4}) {
      if (coarsens && rank < 2) all.push_back({.reshape = blocks[rank], .coarsen = threads});
    }
  }
  for (const int threads : {2, 4}) {
    if (coarsens) all.push_back({.coarsen = threads});
  }
  return all;
}

}  // namespace

std::vector<Rewrites> first_rewrites(const Spec& spec, const KernelAnalysis& analysis, const Launch& launch,
                                     const std::vector<std::string>& allowed) {
  const auto allows = [&](std::string_view name) { return std::ranges::count(allowed, name) > 0; };
  const std::vector<Guard>& guards = analysis.assumptions.guards;
  Rewrites full{.read_only = allows("read_only") && std::ranges::count(guards, GuardKind::read_only, &Guard::kind) > 0};
  if (allows("specialise")) full.specialise = {"blockDim", "gridDim"};
  for (const Guard& guard : guards) {
    const std::string& name = spec.arguments.at(guard.argument).name;
    if (allows("specialise") && guard.kind == GuardKind::equal && full.specialise.back() != name)
      full.specialise.push_back(name);
  }

  std::vector<Rewrites> all{full, without(full, "read_only"), without(full, "specialise")};
  if (allows("specialise")) all.push_back({.specialise = {"blockDim"}});
  if (!analysis.reshape_error && !launch.cluster && !launch.cooperative && has_small_indices(launch)) {
    for (Rewrites regrouped : regroupings(launch, allows("reshape"), allows("coarsen") && !analysis.coarsen_error)) {
      // The old shapes are constants there in any case.
      regrouped.specialise = without_specialising(without_specialising(full, "blockDim"), "gridDim").specialise;
      regrouped.read_only = full.read_only;
      all.push_back(std::move(regrouped));
    }
  }
  std::erase(all, Rewrites());
  return all;
}

std::vector<Rewrites> neighbours_of(const Rewrites& rewrites) {
  std::vector<Rewrites> all;
  if (rewrites.coarsen > 2) all.emplace_back(rewrites).coarsen *= 2;
  if (!rewrites.reshape) return all;
  const auto [x, y, z] = *rewrites.reshape;
  for (const Dim3& block : {Dim3{2 * x, y, z}, Dim3{x / 2, y, z}, Dim3{x, y > 1 ? 2 * y : 0, z}, Dim3{x, y / 2, z}}) {
    if (block.volume() >= 32 && block.volume() <= 1024) all.emplace_back(rewrites).reshape = block;
  }
  return all;
}

Rewrites without(Rewrites rewrites, const std::string& name) {
  if (name == "specialise") rewrites.specialise.clear();
  if (name == "read_only") rewrites.read_only = false;
  if (name == "reshape") {
    rewrites.reshape.reset();
    rewrites.swap_axes = false;
  }
  if (name == "coarsen") rewrites.coarsen = 1;
  return rewrites;
}

Rewrites without_specialising(Rewrites rewrites, const std::string& name) {
  std::erase(rewrites.specialise, name);
  return rewrites;
}

}  // namespace lt
