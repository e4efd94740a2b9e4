#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "tuner/model/result/journal.hpp"

// How often to time a launch. Nothing here touches a GPU.
namespace lt {

// How much time a candidate is worth.
struct SamplingPolicy {
  Stage stage = Stage::trial;
  double best_us = HUGE_VAL;  // so far: a clear loser gets few samples
  double timeout_s = 0;       // of one launch
};

struct Samples {
  std::vector<double> times_us;
  bool is_gated = true;  // the GPU waited until all were queued, so no delay of the host is in them
};

// Launches a kernel so many times.
using TakeSamples = std::function<Samples(std::size_t count)>;

// The samples that a candidate is worth after its first launch, which took `first_us`. None where that one will do.
Samples sample_after_first(double first_us, const SamplingPolicy& policy, const TakeSamples& take);

// Repeats a batch that was not gated, a few times at most. The last one says so if it was not gated either.
Samples sample_until_gated(std::size_t count, const TakeSamples& take);

// A launch's time, from what its two events read and what two read with nothing between them.
double launch_time_us(double reading_us, double overhead_us);

}  // namespace lt
