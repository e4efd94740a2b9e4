#include "tuner/search/rank_score.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace lt {
namespace {

// Tukey's lambda distribution, which is within a few percent of the normal one.
double normal_quantile(double share) { return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14)); }

}  // namespace

std::vector<Scored> rate(const std::vector<Outcome>& outcomes) {
  std::vector<double> times_us;
  for (const Outcome& outcome : outcomes)
    if (outcome.time_us) times_us.push_back(*outcome.time_us);
  std::ranges::sort(times_us);
  const bool all_tie = times_us.empty() || times_us.front() == times_us.back();
  const double failure_us = all_tie ? std::numeric_limits<double>::infinity() : times_us.back();
  times_us.resize(outcomes.size(), failure_us);

  std::vector<Scored> scored;
  scored.reserve(outcomes.size());
  for (const Outcome& outcome : outcomes) {
    const auto ties = std::ranges::equal_range(times_us, outcome.time_us.value_or(failure_us));
    const double slower = static_cast<double>(times_us.end() - ties.end()) + static_cast<double>(ties.size()) / 2;
    scored.push_back({outcome.point, normal_quantile(slower / static_cast<double>(outcomes.size()))});
  }
  return scored;
}

void sort_best_first(std::vector<Scored>& points) { std::ranges::stable_sort(points, std::greater(), &Scored::score); }

std::vector<Scored> best_and_latest(const std::vector<Scored>& points, std::size_t most) {
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() > most) {
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return points[index].score; });
    std::sort(order.begin() + static_cast<std::ptrdiff_t>(most / 2), order.end(), std::greater());
    order.resize(most);
  }
  std::vector<Scored> kept;
  kept.reserve(order.size());
  for (const std::size_t index : order) kept.push_back(points[index]);
  sort_best_first(kept);
  return kept;
}

}  // namespace lt
