#include "tuner/measure/timing/sampling.hpp"

#include <algorithm>
#include <numeric>

namespace lt {
namespace {

// A first launch pays for cold instruction caches and page tables, which only a long kernel hides.
constexpr double long_kernel_us = 5000;

}  // namespace

Samples sample_after_first(double first_us, const SamplingPolicy& policy, const TakeSamples& take) {
  if (policy.stage == Stage::final || policy.stage == Stage::control)
    return first_us > long_kernel_us ? Samples() : take(policy.stage == Stage::final ? 3 : 5);
  if (first_us > std::min(1.5 * policy.best_us + 100, very_long_kernel_us)) return {};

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

double coarse_tick_us(std::vector<double> readings_us) {
  constexpr double least_coarse_us = 0.3;
  std::ranges::sort(readings_us);
  // Some readings lie between the ticks, and a few far out. So this is the gap that covers most of their middle.
  std::vector<double> gaps_us;
  const std::size_t ignored = readings_us.size() / 10;
  for (std::size_t at = ignored + 1; at < readings_us.size() - ignored; ++at)
    gaps_us.push_back(readings_us[at] - readings_us[at - 1]);
  std::ranges::sort(gaps_us);
  double left_us = std::reduce(gaps_us.begin(), gaps_us.end()) / 2;
  const auto middle = std::ranges::find_if(gaps_us, [&](double gap_us) { return (left_us -= gap_us) <= 0; });
  return middle != gaps_us.end() && *middle >= least_coarse_us ? *middle : 0;
}

Samples sample_through_tick(std::size_t count, double tick_us, const TakeSamples& take_readings) {
  constexpr double most_readings = 16;
  Samples sums = take_readings(count);
  if (tick_us == 0 || count == 1) return sums;  // a lone launch is for its output
  const double time_us = std::max(timing_of(sums.times_us).time_us, tick_us);
  const auto readings = static_cast<std::size_t>(std::min(std::ceil(160 * tick_us / time_us), most_readings));
  // The queue behind the gate has room for some hundred launches.
  const std::size_t rounds_in_batch = std::max<std::size_t>(48 / count, 1);
  for (std::size_t done = 1; done < readings; done += rounds_in_batch) {
    const Samples more = take_readings(count * std::min(rounds_in_batch, readings - done));
    for (std::size_t at = 0; at < more.times_us.size(); ++at) sums.times_us[at % count] += more.times_us[at];
    sums.is_gated &= more.is_gated;
  }
  for (double& sum_us : sums.times_us) sum_us /= static_cast<double>(readings);
  return sums;
}

double launch_time_us(double reading_us, double overhead_us) {
  constexpr double event_resolution_us = 0.032;
  return std::round(std::max(reading_us - overhead_us, event_resolution_us) * 1e3) / 1e3;
}

}  // namespace lt
