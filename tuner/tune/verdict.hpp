#pragma once

#include "tuner/tune/final_round.hpp"

namespace lt {

// What a problem's trials come to.
struct Decision {
  FinalRound round;
  std::optional<Best> best;  // absent where no config is correct
  bool is_saved = false;
  bool is_unchanged = false;  // nothing was new, so it is the earlier run's
};

// Describes the winner of the final round, reads its counters, and saves it. With none, it marks a saved winner that
// has turned out wrong.
Decision reach_verdict(const ProblemSpace& space, FinalRound round, TrialRecorder& recorder, TuneContext& context);

}  // namespace lt
