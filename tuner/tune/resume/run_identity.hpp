#pragma once

#include "tuner/compile/recipe.hpp"
#include "tuner/measure/bench.hpp"

namespace lt {

// A run with no entries yet, described by everything that its trials depend on.
Run run_of(const Problem& problem, const Recipe& recipe, const Candidate& reference, const Gpu& gpu);

}  // namespace lt
