#pragma once

#include <cstddef>
#include <vector>

namespace lt::ptx {

// Of a graph that is entered at node 0. One node dominates another if every path to the other passes it.
class DominatorTree {
 public:
  explicit DominatorTree(const std::vector<std::vector<std::size_t>>& successors);

  // The nodes that can be reached, each after its dominators.
  const std::vector<std::size_t>& order() const { return order_; }
  // The nearest other dominator. Node 0 stands in where there is none.
  std::size_t parent_of(std::size_t node) const { return sizes_[node] == 0 ? 0 : parents_[node]; }
  // Every node dominates one that cannot be reached.
  bool dominates(std::size_t one, std::size_t other) const {
    return sizes_[other] == 0 || (firsts_[one] <= firsts_[other] && firsts_[other] < firsts_[one] + sizes_[one]);
  }

 private:
  std::vector<std::size_t> order_;
  std::vector<std::size_t> parents_;
  // A subtree's nodes have the numbers from its first on.
  std::vector<std::size_t> firsts_;
  std::vector<std::size_t> sizes_;
};

}  // namespace lt::ptx
