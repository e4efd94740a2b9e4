#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "tuner/model/result/journal.hpp"

// How often to time a launch, and when two timings differ. Nothing here touches a GPU.
namespace lt {

// One launch of so long a kernel is timed well enough for the search, and a few dozen take seconds.
inline constexpr double very_long_kernel_us = 100'000;

// What the audit does around a launch, to bring a fault out.
struct Disturbance {
  std::optional<std::uint32_t> shared_poison;  // the word that fills shared memory beforehand
  int scheduling_launches = 0;                 // so many launches run beside a kernel that starves some of their warps
};

// How much time a candidate is worth.
struct SamplingPolicy {
  Stage stage = Stage::trial;
  double best_us = HUGE_VAL;  // so far: a clear loser gets few samples
  double timeout_s = 0;       // of one launch
  std::string audit_check;    // its name, by which a replay finds the outcome
  Disturbance disturbance;
  bool verifies = true;
  bool may_read_its_output = true;  // for energy: unless the PTX shows otherwise, each launch needs its data restored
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

// Events tick every 0.032 µs on Hopper, and every 1.024 µs on an A100. Given readings of intervals that are spread
// evenly over some microseconds, this gives the coarse tick, or 0 for one too fine to matter.
double coarse_tick_us(std::vector<double> readings_us);

// Samples whose readings have that tick. A reading is rounded up or down by where it starts within a tick, so the mean
// of several that start at random is right. Each sample is the mean of enough of them to tell 1% apart.
Samples sample_through_tick(std::size_t count, double tick_us, const TakeSamples& take_readings);

// A launch's time, from what its two events read and what two read with nothing between them.
double launch_time_us(double reading_us, double overhead_us);

// By what fraction a launch ran slower than it does on a `baseline` GPU; 0 if noise explains it.
inline double drift_between(const Timing& baseline, double time_us) {
  const double noise_us = std::max({0.05 * baseline.time_us, 3 * baseline.spread_us, 0.5});
  return time_us - baseline.time_us > noise_us ? time_us / baseline.time_us - 1 : 0;
}

// The same between two measurements of one launch, whichever is the slower.
inline double relative_difference(const Measurement& a, const Measurement& b) {
  const Timing one = timing_of(a.samples_us);
  const Timing other = timing_of(b.samples_us);
  return std::max(drift_between(one, other.time_us), drift_between(other, one.time_us));
}

}  // namespace lt
