#pragma once

#include "tuner/compile/kernel_source.hpp"
#include "tuner/measure/bench.hpp"

namespace lt {

// A run with no entries yet, described by everything that its trials depend on.
Run run_of(const Problem& problem, const KernelSource& kernel_source, const Candidate& reference, const Gpu& gpu);

}  // namespace lt
