#pragma once

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "tuner/model/space/space.hpp"

namespace lt::testing {

inline Dimension integers(const std::string& name, const std::vector<std::int64_t>& values) {
  Dimension dimension{name};
  for (const std::int64_t value : values) dimension.values.emplace_back().data = value;
  return dimension;
}

// "p0", "p1" and so on, each with the values from 1 to its size.
inline std::vector<Dimension> counting_dimensions(const std::vector<int>& sizes) {
  std::vector<Dimension> dimensions;
  for (const int size : sizes) {
    std::vector<std::int64_t> values(static_cast<std::size_t>(size));
    std::iota(values.begin(), values.end(), 1);
    dimensions.push_back(integers("p" + std::to_string(dimensions.size()), values));
  }
  return dimensions;
}

// It reads every dimension, so nothing can be pruned. With twelve of ten values, one point in a million sums to 12.
inline Condition sum_is(std::uint32_t sum, std::size_t dimensions) {
  std::vector<std::size_t> all(dimensions);
  std::iota(all.begin(), all.end(), 0);
  return {"sum", all, [sum](const Point& point) { return std::accumulate(point.begin(), point.end(), 0U) == sum; }};
}

}  // namespace lt::testing
