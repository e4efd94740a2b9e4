#pragma once

#include "tuner/model/space/recording.hpp"
#include "tuner/tune/context.hpp"

namespace lt {

// Finds and saves the winner for one set of sizes. `hints` are trials from elsewhere, for the search to start from.
TunedProblem tune_problem(const Problem& problem, TuneContext& context, const Recording& hints,
                          Clock::time_point deadline);

}  // namespace lt
