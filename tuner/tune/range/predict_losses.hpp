#pragma once

#include <cstddef>
#include <vector>

#include "tuner/tune/range/decision_tree.hpp"

namespace lt {

// The losses at `count` sizes that are spread over the ranges, as the most similar rows of `table` suggest. It learns
// from the table what makes sizes similar: for a matrix product, m * n matters far more than m, n or k does alone.
std::vector<SizeLosses> predict_losses(const SizeRanges& ranges, const std::vector<SizeLosses>& table,
                                       std::size_t count);

}  // namespace lt
