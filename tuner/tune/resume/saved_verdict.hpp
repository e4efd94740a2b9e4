#pragma once

#include "tuner/tune/verdict.hpp"

namespace lt {

// The verdict of the last run of the same setup, where this run has measured nothing and would reach the same one.
std::optional<Decision> saved_verdict(const ProblemSpace& space, TrialRecorder& recorder, const TuneContext& context);

}  // namespace lt
