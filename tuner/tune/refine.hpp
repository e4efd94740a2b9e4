#pragma once

#include "tuner/tune/search.hpp"

namespace lt {

// Tries the register caps and carve-outs that "auto" stands for: on the leading configs, and on all where that is
// cheap.
void refine_hardware_knobs(const ProblemSpace& space, TrialRecorder& recorder, const Budget& budget);

// What the search may use of `budget` before that.
Budget leaving_room_to_refine(const ProblemSpace& space, const Budget& budget);

}  // namespace lt
