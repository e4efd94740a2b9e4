#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tuner/model/value.hpp"

namespace lt {

// One thing to choose. A block shape's values are lists of three integers.
struct Dimension {
  std::string name;
  List values;
};

// For each dimension, the index of its value.
using Point = std::vector<std::uint32_t>;

struct Condition {
  std::string text;
  std::vector<std::size_t> dimensions;      // the only ones that `holds` reads
  std::function<bool(const Point&)> holds;  // slow, pure, and may throw
};

// The points that meet every condition. Conditions act as Python's `and` does: one that throws at a point is an error
// only if all before it hold there.
class Space {
 public:
  Space(std::vector<Dimension> dimensions, std::vector<Condition> conditions);

  const std::vector<Dimension>& dimensions() const;
  const std::vector<Condition>& conditions() const;

  // Before conditions. A double, since it may pass 2^64.
  double cartesian() const;
  // After conditions; empty where the space is too large to count.
  std::optional<std::uint64_t> count() const;
  bool contains(const Point& point) const;

  // In the order of nested loops, with the last dimension innermost.
  std::optional<Point> first() const;
  std::optional<Point> next(Point point) const;

  std::optional<Point> sample(std::mt19937_64& random) const;

 private:
  std::vector<Dimension> dimensions_;
  std::vector<Condition> conditions_;
};

}  // namespace lt
