#pragma once

#include <algorithm>

#include "tuner/model/result/trial.hpp"

namespace lt {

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
