#include "tuner/tune/range/predict_losses.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "tuner/tune/range/size_choice.hpp"

namespace lt {
namespace {

// One value for each product of some of the sizes, whose axes are the bits of its index.
using PerProduct = std::vector<double>;

PerProduct log_products(const SizePoint& point) {
  PerProduct logs{0};
  for (const std::int64_t size : point) {
    for (const double others : PerProduct(logs)) logs.push_back(others + std::log2(static_cast<double>(size)));
  }
  return logs;
}

class NearestRows {
 public:
  explicit NearestRows(const std::vector<SizeLosses>& table) : table_(table) {
    for (const SizeLosses& row : table) logs_.push_back(log_products(row.point));
    for (std::size_t axes = 0; axes < logs_.front().size(); ++axes)
      weights_.push_back(std::has_single_bit(axes) ? 1 : 0);
    while (improve_weights()) {
    }
  }

  // The root mean square, so that one bad neighbour counts as a risk.
  std::vector<double> losses_at(const PerProduct& logs, std::size_t left_out = SIZE_MAX) const {
    constexpr std::size_t neighbours = 3;
    std::vector<std::pair<double, std::size_t>> nearest;
    for (std::size_t row = 0; row < table_.size(); ++row) {
      double distance = 0;
      for (std::size_t axes = 0; axes < logs.size(); ++axes)
        distance += weights_[axes] * std::pow(logs[axes] - logs_[row][axes], 2);
      if (row != left_out) nearest.emplace_back(distance, row);
    }
    const std::size_t count = std::min(neighbours, nearest.size());
    std::ranges::partial_sort(nearest, nearest.begin() + static_cast<std::ptrdiff_t>(count));
    std::vector<double> losses(table_.front().losses.size());
    for (std::size_t config = 0; config < losses.size(); ++config) {
      for (std::size_t rank = 0; rank < count; ++rank)
        losses[config] += std::pow(table_[nearest[rank].second].losses[config], 2) / static_cast<double>(count);
      losses[config] = std::sqrt(losses[config]);
    }
    return losses;
  }

 private:
  // Of each row's losses, when the other rows predict them.
  double squared_error() const {
    constexpr double hopeless = 2;
    double total = 0;
    for (std::size_t row = 0; row < table_.size(); ++row) {
      const std::vector<double> predicted = losses_at(logs_[row], row);
      for (std::size_t config = 0; config < predicted.size(); ++config)
        total += std::pow(std::min(predicted[config], hopeless) - std::min(table_[row].losses[config], hopeless), 2);
    }
    return total;
  }

  // Raises the one weight that helps most, if any helps clearly.
  bool improve_weights() {
    const PerProduct before = weights_;
    std::pair best(0.97 * squared_error(), before);
    for (std::size_t axes = 1; axes < before.size(); ++axes) {
      for (const double step : {0.5, 4.0, 32.0}) {
        weights_ = before;
        weights_[axes] += step * std::ranges::max(before);
        if (const double error = squared_error(); error < best.first) best = {error, weights_};
      }
    }
    weights_ = best.second;
    return weights_ != before;
  }

  const std::vector<SizeLosses>& table_;
  std::vector<PerProduct> logs_;  // of each row
  PerProduct weights_;
};

}  // namespace

std::vector<SizeLosses> predict_losses(const SizeRanges& ranges, const std::vector<SizeLosses>& table,
                                       std::size_t count) {
  const NearestRows rows(table);
  std::vector<SizeLosses> predicted;
  for (std::size_t index = 0; index < count; ++index) {
    const SizePoint point = spread_point(ranges, 2 * index + 1);  // the ragged ones, which seldom coincide
    predicted.push_back({point, rows.losses_at(log_products(point))});
  }
  return predicted;
}

}  // namespace lt
