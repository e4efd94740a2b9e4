// How often the verdict errs where events tick as on an A100. It rounds this GPU's readings to that tick, and holds
// final rounds among a kernel of 10 µs, its twin, and one that is 5% faster. docs/toolkits.md has the figures.
#include <fmt/core.h>

#include <array>

#include "drivers/cuda/nvrtc.hpp"
#include "tuner/measure/devices.hpp"
#include "tuner/measure/timing/event_timer.hpp"

namespace lt {
namespace {

constexpr double tick_us = 1.024;
constexpr int rounds = 100;
constexpr int turns = 31;

void measure() {
  const Device device = query_device(0);
  const cuda::Context context(cuda::device_at(0));
  const Harness harness(compile_with_nvrtc(harness_source(device.arch)).cubin, device);
  EventTimer fine(harness, device);
  EventTimer coarse(harness, device, tick_us);
  const auto time_us = [&](EventTimer& timer, std::int64_t cycles, std::size_t count) {
    return timing_of(timer.time(count, [] {}, [&] { harness.delay(cycles); }).times_us).time_us;
  };
  const double at_10k_us = time_us(fine, 10'000, 31);
  const double cycles_in_us = 10'000 / (time_us(fine, 20'000, 31) - at_10k_us);
  const auto cycles_for = [&](double us) {
    return static_cast<std::int64_t>(10'000 + (us - at_10k_us) * cycles_in_us);
  };
  fmt::print("{}: the tick reads as {:.3f} µs, and as {:.3f} µs when rounded\n", device.name, fine.tick_us(),
             coarse.tick_us());

  int false_wins = 0;
  int gains_found = 0;
  for (int round = 0; round < rounds; ++round) {
    const double default_us = 9.5 + static_cast<double>(round) / rounds;  // over a whole tick
    const std::array cycles{cycles_for(default_us), cycles_for(default_us), cycles_for(default_us / 1.05)};
    std::array<std::vector<double>, cycles.size()> samples_us;
    for (int turn = 0; turn < turns; ++turn) {
      for (std::size_t each = 0; each < cycles.size(); ++each)
        samples_us.at(each).push_back(time_us(coarse, cycles.at(each), 3));
    }
    false_wins += clearly_faster(timing_of(samples_us[1]), timing_of(samples_us[0])) ? 1 : 0;
    gains_found += clearly_faster(timing_of(samples_us[2]), timing_of(samples_us[0])) ? 1 : 0;
  }
  fmt::print("{} rounds: {} false wins, {} gains of 5% found\n", rounds, false_wins, gains_found);
}

}  // namespace
}  // namespace lt

int main() {
  try {
    lt::measure();
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
