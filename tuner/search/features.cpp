#include "tuner/search/features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tuner/model/space/recording.hpp"

namespace lt {
namespace {

constexpr double choice_weight = 0.1;  // of a dimension with two values, or with no numbers
constexpr double trend_weight = 0.8;
constexpr double own_value_weight = 0.03;
constexpr double power_of_two_weight = 0.15;
constexpr double small_size = 8;

std::vector<double> transformed(std::vector<double> numbers, const auto& function) {
  std::ranges::transform(numbers, numbers.begin(), function);
  return numbers;
}

std::vector<double> distinct(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

std::vector<double> ranks(const std::vector<double>& numbers) {
  const std::vector<double> sorted = distinct(numbers);
  return transformed(numbers, [&](double number) { return std::ranges::lower_bound(sorted, number) - sorted.begin(); });
}

bool is_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(number, &exponent) == 0.5;
}

// The numbers that each value holds: one for a scalar, and each extent and the volume for a shape. None for text.
std::vector<std::vector<double>> quantities(const List& values) {
  const std::size_t width = numbers_in(values.front()).size();
  std::vector<std::vector<double>> columns(width > 1 ? width + 1 : width);
  for (const Value& value : values) {
    std::vector<double> numbers = numbers_in(value);
    if (numbers.size() != width) return {};
    numbers.push_back(std::accumulate(numbers.begin(), numbers.end(), 1.0, std::multiplies()));
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(numbers[i]);
  }
  return columns;
}

}  // namespace

FeatureMap::FeatureMap(const std::vector<Dimension>& dimensions) {
  for (std::size_t dimension = 0; dimension < dimensions.size(); ++dimension) {
    const List& values = dimensions[dimension].values;
    if (values.size() < 2) continue;
    const std::size_t before = columns_.size();
    const std::vector<std::vector<double>> numbers = quantities(values);
    if (values.size() > 2)
      for (const std::vector<double>& quantity : numbers) add_quantity(dimension, quantity);
    if (columns_.size() == before) {
      std::vector<double> indices(values.size());
      std::iota(indices.begin(), indices.end(), 0);
      add(dimension, indices, choice_weight);
    }

    if (numbers.empty()) continue;
    const std::vector<double>& sizes = numbers.back();
    if (std::ranges::none_of(sizes, [](double size) { return size > small_size && is_power_of_two(size); })) continue;
    const auto odd = transformed(sizes, [](double size) { return size > small_size && !is_power_of_two(size); });
    odd_sizes_.push_back({dimension, {odd.begin(), odd.end()}});
  }
}

void FeatureMap::add(std::size_t dimension, const std::vector<double>& by_value, double prior_weight) {
  const Column column{dimension, {by_value.begin(), by_value.end()}};
  if (distinct(by_value).size() < 2 || std::ranges::count(columns_, column) > 0) return;
  columns_.push_back(column);
  prior_weights_.push_back(prior_weight);
}

void FeatureMap::add_quantity(std::size_t dimension, const std::vector<double>& numbers) {
  const std::vector<double> rank = ranks(numbers);
  const double highest = std::max(std::ranges::max(rank), 1.0);
  add(dimension, transformed(rank, [&](double one) { return one / highest; }), trend_weight);
  add(dimension, rank, own_value_weight);
  add(dimension, transformed(numbers, is_power_of_two), power_of_two_weight);
}

Features FeatureMap::of(const Point& point) const {
  Features features;
  features.reserve(columns_.size());
  for (const Column& column : columns_) features.push_back(column.by_value[point[column.dimension]]);
  return features;
}

int FeatureMap::odd_sizes(const Point& point) const {
  const auto odd = [&](const Column& column) { return column.by_value[point[column.dimension]] > 0; };
  return static_cast<int>(std::ranges::count_if(odd_sizes_, odd));
}

}  // namespace lt
