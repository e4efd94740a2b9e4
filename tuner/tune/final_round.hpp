#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/run/evaluator.hpp"

namespace lt {

struct Finalist {
  Trial trial;  // after the round: with one sample for each turn
  bool is_default = false;
  bool is_occupancy_api = false;
  bool may_win = true;

  Timing timing() const { return timing_of(trial.measurement.samples_us); }
};

// The fastest trials, the fastest that set few knobs, and those of the two baselines that are correct.
std::vector<Finalist> choose_finalists(const Evaluator& evaluator, const Trial& today,
                                       const std::optional<Trial>& occupancy_api);

// Times the finalists in turns, so that drift touches all alike, and verifies each again on every turn.
void run_final_round(const Problem& problem, std::vector<Finalist>& finalists, Evaluator& evaluator);

// The default, unless some clearly beat it. Then, of those that noise cannot separate from the fastest of them, the one
// that sets fewest knobs.
// Null if no finalist that may win is correct.
const Finalist* judge(const std::vector<Finalist>& finalists);

}  // namespace lt
