#pragma once

#include <algorithm>

#include "tuner/model/trial.hpp"

namespace lt {

// By what fraction a launch ran slower than it does on a `calm` GPU; 0 if noise explains it.
inline double drift_between(const Timing& calm, double time_us) {
  const double noise_us = std::max({0.05 * calm.time_us, 3 * calm.spread_us, 0.5});
  return time_us - calm.time_us > noise_us ? time_us / calm.time_us - 1 : 0;
}

}  // namespace lt
