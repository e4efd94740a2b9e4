#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tuner/model/spec/size_range.hpp"

// From how configs did at some sizes, to a few configs and the part of the range that each serves.
namespace lt {

// One size for each range.
using SizePoint = std::vector<std::int64_t>;

struct SizeLosses {
  SizePoint point;
  std::vector<double> losses;  // of each config: its time over the best, less 1; infinite where it cannot be used
};

struct Leaf {
  SizeRanges box;
  std::size_t config = 0;
  std::vector<std::size_t> rows;  // of the table, that lie in the box

  bool holds(const SizePoint& point) const;
};

// The leaves of a small tree of tests such as "n <= 4096". They cover `ranges` and do not overlap. The tree has the
// fewest configs that lose at most `max_loss` in every row. Where `max_configs` cannot do that, it has those that come
// nearest. The config `preferred` takes the place of one that beats it nowhere by 1%. With several ranges, a tree that
// misses the limit is fitted to the gaps between the rows too, which takes about a second.
std::vector<Leaf> fit_decision_tree(const SizeRanges& ranges, const std::vector<SizeLosses>& table, double max_loss,
                                    std::size_t max_configs, std::optional<std::size_t> preferred = std::nullopt,
                                    bool predicts_gaps = true);

}  // namespace lt
