#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tuner/run/final_round.hpp"
#include "tuner/run/options.hpp"

namespace lt {

// How one problem went.
struct Tuned {
  Problem problem;
  Measured measured = Measured::gpu;
  std::deque<Trial> trials;
  std::size_t resumed = 0;              // of the trials
  std::size_t points_tried = 0;         // of the space, which does not hold the "auto" knobs
  std::optional<std::uint64_t> points;  // absent where there are too many to count
  Trial today;                          // the default, as last measured
  std::optional<Trial> occupancy_api;   // likewise
  std::optional<Best> best;
  Variant winning_code;
  std::string failure;  // why there is no winner
  bool saved = false;
  bool recalled = false;  // nothing was new, so the verdict is the earlier run's
};

struct TuneReport {
  std::vector<Tuned> problems;
  CompileCounts compiles;
  TimeSpent spent;
  double elapsed_s = 0;
};

// Tunes each of the spec's sets of sizes, and saves each winner as soon as it is known.
TuneReport tune(const Spec& spec, const TuneOptions& options, const Listener& listener);

}  // namespace lt
