#pragma once

#include "tuner/tune/final_round.hpp"

namespace lt {

// Searches the spec's rewrites of a winner's launch, and gives the one that clearly beats the plain code, if any does.
std::optional<Rewritten> rewrite_winner(const ProblemSpace& space, const Best& best, TrialRecorder& recorder,
                                        TuneContext& context, Clock::time_point deadline);

}  // namespace lt
