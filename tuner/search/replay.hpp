#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "tuner/model/space/recording.hpp"
#include "tuner/search/strategy.hpp"

namespace lt {

struct ReplayRun {
  std::vector<std::size_t> rows;  // of the recording, as they were asked for
  double score = 0;
};

// Runs strategies on a recording instead of a GPU. Make one for all seeds: it indexes the rows.
class Replay {
 public:
  explicit Replay(Recording recording);

  const Recording& recording() const { return recording_; }
  const Space& space() const { return space_; }  // the one that hints must be for

  // Keeps `options.in_flight` points pending, and tells the oldest first. With a budget of 0 it runs as a search that
  // was given none: up to the default budget, or until the strategy has settled.
  ReplayRun run(std::string_view strategy, SearchOptions options) const;

  // The best time of the recording over the best of these rows; 0 if all of them failed.
  double score(std::span<const std::size_t> rows) const;

 private:
  Recording recording_;
  Space space_;
  std::map<Point, std::size_t> row_of_;
};

}  // namespace lt
