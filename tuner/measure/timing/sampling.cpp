#include "tuner/measure/timing/sampling.hpp"

#include <algorithm>

namespace lt {
namespace {

// A first launch pays for cold instruction caches and page tables, which only a long kernel hides.
constexpr double long_kernel_us = 5000;

}  // namespace

Samples sample_after_first(double first_us, const SamplingPolicy& policy, const TakeSamples& take) {
  if (policy.stage == Stage::final || policy.stage == Stage::control)
    return first_us > long_kernel_us ? Samples() : take(policy.stage == Stage::final ? 3 : 5);
  if (first_us > 1.5 * policy.best_us + 100) return {};

  Samples samples = take(first_us > long_kernel_us ? 2 : 3);
  const double time_us = timing_of(samples.times_us).time_us;
  const auto affordable = static_cast<std::size_t>(std::min(2000 / time_us, 8.0));
  if (time_us > 1.1 * policy.best_us || affordable < 2) return samples;
  const Samples more = take(affordable);
  std::ranges::copy(more.times_us, std::back_inserter(samples.times_us));
  samples.is_gated &= more.is_gated;
  return samples;
}

// A first launch may wait for the GPU, to grow its local memory say, and a busy host may stall. Both pass.
Samples sample_until_gated(std::size_t count, const TakeSamples& take) {
  constexpr int most_attempts = 3;
  Samples samples{.is_gated = false};
  for (int attempt = 0; attempt < most_attempts && !samples.is_gated; ++attempt) samples = take(count);
  return samples;
}

double launch_time_us(double reading_us, double overhead_us) {
  constexpr double event_resolution_us = 0.032;
  return std::round(std::max(reading_us - overhead_us, event_resolution_us) * 1e3) / 1e3;
}

}  // namespace lt
