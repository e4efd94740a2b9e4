#include "tuner/ptx/dominators.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

namespace lt::ptx {
namespace {

constexpr std::size_t unreached = SIZE_MAX;

std::vector<std::size_t> reverse_postorder(const std::vector<std::vector<std::size_t>>& successors) {
  std::vector<std::size_t> order;
  std::vector<bool> is_seen(successors.size());
  is_seen[0] = true;
  for (std::vector<std::pair<std::size_t, std::size_t>> path{{0, 0}}; !path.empty();) {
    auto& [node, next] = path.back();
    if (next == successors[node].size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const std::size_t successor = successors[node][next++]; !is_seen[successor]) {
      is_seen[successor] = true;
      path.emplace_back(successor, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

// The nearest node that dominates both.
std::size_t common_dominator(std::size_t one, std::size_t other, const std::vector<std::size_t>& parents,
                             const std::vector<std::size_t>& ranks) {
  while (one != other) {
    std::size_t& later = ranks[one] > ranks[other] ? one : other;
    later = parents[later];
  }
  return one;
}

// Each node's nearest dominator, by the iterative method of Cooper, Harvey and Kennedy.
std::vector<std::size_t> parents_of(const std::vector<std::vector<std::size_t>>& successors,
                                    const std::vector<std::size_t>& order) {
  std::vector<std::size_t> ranks(successors.size());
  std::vector<std::vector<std::size_t>> predecessors(successors.size());
  for (std::size_t rank = order.size(); rank-- > 0;) {
    ranks[order[rank]] = rank;
    // The latest first: a chain of branches to one exit is then walked once.
    for (const std::size_t successor : successors[order[rank]]) predecessors[successor].push_back(order[rank]);
  }
  std::vector<std::size_t> parents(successors.size(), unreached);
  parents[0] = 0;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const std::size_t node : std::span(order).subspan(1)) {
      std::size_t common = unreached;
      for (const std::size_t other : predecessors[node]) {
        if (parents[other] != unreached)
          common = common == unreached ? other : common_dominator(common, other, parents, ranks);
      }
      has_changed |= std::exchange(parents[node], common) != common;
    }
  }
  return parents;
}

}  // namespace

DominatorTree::DominatorTree(const std::vector<std::vector<std::size_t>>& successors)
    : order_(reverse_postorder(successors)),
      parents_(parents_of(successors, order_)),
      firsts_(successors.size()),
      sizes_(successors.size()) {
  for (std::size_t rank = order_.size(); rank-- > 0;) {
    const std::size_t node = order_[rank];
    sizes_[node] += 1;
    if (node != 0) sizes_[parents_[node]] += sizes_[node];
  }
  std::vector<std::size_t> next_free(successors.size());
  for (const std::size_t node : order_) {
    if (node != 0) firsts_[node] = std::exchange(next_free[parents_[node]], next_free[parents_[node]] + sizes_[node]);
    next_free[node] = firsts_[node] + 1;
  }
}

}  // namespace lt::ptx
