#pragma once

#include <span>

#include "tuner/compile/kernel_source.hpp"
#include "tuner/measure/bench.hpp"
#include "tuner/model/result/journal.hpp"

// Which of a journal's runs a new one may build on.
namespace lt {

// The fastest of a run's controls.
const Trial* fastest_control(const Run& run);

// Only runs at the speed of the last one compare with it, and none from before a fresh one counts. A replay shows what
// a search would do from the start, so it takes over only from one that was cut short.
std::span<const Run> runs_to_resume(const Journal& journal, const Run& run);

// A run from before the code or the default changed, unless one since then has finished with what it left. It is the
// last that got far with the default's present launch, or else the last that got anywhere.
const Run* run_before_change(const Journal& journal, const Run& run, const std::string& default_launch_hash);

// A run with no entries yet, described by everything that its trials depend on.
Run run_of(const Problem& problem, const KernelSource& kernel_source, const Candidate& reference, const Gpu& gpu);

}  // namespace lt
