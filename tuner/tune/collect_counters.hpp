#pragma once

#include <vector>

#include "tuner/tune/final_round.hpp"

namespace lt {

// Reads the counters that the options ask for into the journal, and the winner's and the baselines' into `best`.
// Where there are none to read, it warns once and leaves them absent.
void count_finalists(const Problem& problem, const Run& run, const std::vector<Finalist>& finalists,
                     Evaluator& evaluator, TuneContext& context, Best& best);

}  // namespace lt
