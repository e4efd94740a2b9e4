#include "tuner/search/replay.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace lt {

Replay::Replay(Recording recording) : recording_(std::move(recording)), space_(space_of(recording_)) {
  for (std::size_t row = 0; row < recording_.rows.size(); ++row) row_of_[recording_.rows[row].point] = row;
}

ReplayRun Replay::run(std::string_view strategy, SearchOptions options) const {
  const bool may_settle = options.budget == 0;
  if (may_settle) options.budget = default_budget(strategy, space_);
  const std::unique_ptr<Strategy> search = make_strategy(strategy, space_, options);

  std::vector<std::size_t> rows;
  for (std::size_t told = 0; rows.size() < options.budget;) {
    if (rows.size() - told >= std::max<std::size_t>(options.in_flight, 1)) search->tell(recording_.rows[rows[told++]]);
    if (may_settle && search->settled()) break;
    const std::optional<Point> point = search->ask();
    if (!point) break;
    rows.push_back(row_of_.at(*point));
  }
  return {rows, score(rows)};
}

double Replay::score(std::span<const std::size_t> rows) const {
  constexpr double never = std::numeric_limits<double>::infinity();
  double found_us = never;
  for (const std::size_t row : rows) found_us = std::min(found_us, recording_.rows[row].time_us.value_or(never));
  if (found_us == never) return 0;
  double best_us = found_us;
  for (const Outcome& row : recording_.rows) best_us = std::min(best_us, row.time_us.value_or(never));
  return best_us == found_us ? 1 : best_us / found_us;
}

}  // namespace lt
