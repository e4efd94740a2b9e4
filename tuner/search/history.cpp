#include "tuner/search/history.hpp"

#include <algorithm>
#include <cmath>

namespace lt {
namespace {

// A smaller gain is not worth more search, and may be noise.
constexpr double least_gain = 0.01;

}  // namespace

StrategyWithHistory::StrategyWithHistory(const Space& space, const SearchOptions& options)
    : space_(space), random_(options.seed) {
  for (std::size_t dimension = 0; dimension < space.dimensions().size(); ++dimension)
    if (space.dimensions()[dimension].values.size() > 1) varying_.push_back(dimension);
}

std::optional<Point> StrategyWithHistory::ask() {
  if (space_.count() == taken_.size()) return std::nullopt;
  std::optional<Point> point = propose();
  if (!point) point = any_untaken();
  if (point) {
    taken_[*point];
    pending_.push_back(*point);
  }
  return point;
}

void StrategyWithHistory::tell(const Outcome& outcome) {
  if (outcome_of(outcome.point) != nullptr || !space_.contains(outcome.point)) return;
  std::erase(pending_, outcome.point);
  taken_[outcome.point] = outcomes_.size();
  outcomes_.push_back(outcome);
  if (outcome.time_us && (!time_to_beat_us_ || *outcome.time_us < *time_to_beat_us_)) {
    time_to_beat_us_ = *outcome.time_us * (1 - least_gain);
    told_at_last_gain_ = outcomes_.size();
  }
}

bool StrategyWithHistory::settled() const {
  const std::size_t ample = ample_budget(space_);
  const bool covered_whole = space_.count() && *space_.count() <= ample;
  return time_to_beat_us_ && !covered_whole && outcomes_.size() >= told_at_last_gain_ + ample / 3;
}

const Outcome* StrategyWithHistory::outcome_of(const Point& point) const {
  const auto found = taken_.find(point);
  return found != taken_.end() && found->second ? &outcomes_[*found->second] : nullptr;
}

std::optional<Point> StrategyWithHistory::any_untaken() {
  for (int attempt = 0; attempt < 64 && leftovers_.empty(); ++attempt)
    if (std::optional<Point> point = space_.sample(random_); !point || !taken(*point)) return point;

  // So many misses mean that few points are left.
  std::erase_if(leftovers_, [&](const Point& point) { return taken(point); });
  if (leftovers_.empty()) {
    const std::size_t enough = taken_.size() / 4 + 1;
    for (auto point = space_.first(); point && leftovers_.size() < enough; point = space_.next(*point))
      if (!taken(*point)) leftovers_.push_back(*point);
  }
  if (leftovers_.empty()) return std::nullopt;
  return leftovers_[random_below(leftovers_.size(), random_)];
}

std::size_t ample_budget(const Space& space) {
  const double size = space.count() ? static_cast<double>(*space.count()) : space.cartesian();
  return static_cast<std::size_t>(std::clamp(100 * std::log10(size + 1), 300.0, 1200.0));
}

}  // namespace lt
