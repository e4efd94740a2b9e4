#pragma once

#include "tuner/tune/audit/audit.hpp"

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
Decision reach_verdict(const ProblemSpace& space, FinalRound round, const Clearance& clearance, TrialRecorder& recorder,
                       TuneContext& context);

// Reads the counters that the options ask for into the journal, and the winner's and the baselines' into `best`.
// Where there are none to read, it warns once and leaves them absent.
void count_finalists(const Problem& problem, const Run& run, const std::vector<Finalist>& finalists,
                     Evaluator& evaluator, TuneContext& context, Best& best);

// The verdict of the last run of the same setup, where this run has measured nothing and would reach the same one.
std::optional<Decision> saved_verdict(const ProblemSpace& space, TrialRecorder& recorder, const TuneContext& context);

}  // namespace lt
