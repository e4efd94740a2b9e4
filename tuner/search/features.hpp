#pragma once

#include <vector>

#include "tuner/model/space/space.hpp"

namespace lt {

// What a model sees of a point. Two points differ in a feature by the gap between their values of it, up to 1, so a
// feature in whole numbers says only whether they differ.
using Features = std::vector<float>;

// Derives features from the values of dimensions, never from their names.
class FeatureMap {
 public:
  explicit FeatureMap(const std::vector<Dimension>& dimensions);

  Features of(const Point& point) const;
  // How much each feature is expected to matter, before any result is in.
  const std::vector<double>& prior_weights() const { return prior_weights_; }

  // In how many dimensions the point has a size above 8 that is no power of two, where it could have had one that is.
  int odd_sizes(const Point& point) const;

 private:
  struct Column {
    std::size_t dimension = 0;
    std::vector<float> by_value;
    bool operator==(const Column&) const = default;
  };
  void add(std::size_t dimension, const std::vector<double>& by_value, double prior_weight);
  void add_quantity(std::size_t dimension, const std::vector<double>& numbers);

  std::vector<Column> columns_;
  std::vector<double> prior_weights_;
  std::vector<Column> odd_sizes_;
};

}  // namespace lt
