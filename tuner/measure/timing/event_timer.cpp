#include "tuner/measure/timing/event_timer.hpp"

#include <atomic>
#include <cmath>
#include <memory>

namespace lt {
namespace {

constexpr std::uint64_t gate_timeout_ns = 20'000'000;

}  // namespace

EventTimer::EventTimer(const Harness& harness, const Device& device, double simulated_tick_us)
    : harness_(harness),
      evicting_(2 * static_cast<std::size_t>(device.l2_bytes)),
      simulated_tick_us_(simulated_tick_us) {
  harness.fill(view_of(evicting_.span(), Scalar::uint64), Fill::zeros);
  // An idle GPU runs at a fraction of its clock, and this wakes it.
  for (int pass = 0; pass < 256; ++pass) evict_l2();
  std::int64_t cycles = 0;
  tick_us_ = coarse_tick_us(read(64, [] {}, [&] { harness_.delay(cycles += 100); }).times_us);
  overhead_us_ = timing_of(read(31, [this] { evict_l2(); }, [] {}).times_us).time_us;
}

Samples EventTimer::read_batch(std::size_t count, const Step& prepare, const Step& launch) {
  constexpr unsigned cycles_in_a_tick = 2048;
  if (events_.size() < 2 * count) events_.resize(2 * count);
  harness_.stream().synchronize();
  harness::GateFlags* const flags = std::construct_at(static_cast<harness::GateFlags*>(flags_.get()));
  harness_.gate(flags, gate_timeout_ns);
  for (std::size_t sample = 0; sample < count; ++sample) {
    // Else the launches might keep step with the tick, and all be rounded the same way.
    if (tick_us_ > 0) harness_.delay(static_cast<std::int64_t>(random_() % cycles_in_a_tick));
    prepare();
    events_[2 * sample].record(harness_.stream());
    launch();
    events_[2 * sample + 1].record(harness_.stream());
  }
  std::atomic_ref(flags->open) = 1;
  harness_.stream().synchronize();

  // A coarse clock is read as one, from the batch's first event. A float has too few digits for that on a fine one.
  const bool has_one_origin = tick_us_ > 0 || simulated_tick_us_ > 0;
  const double phase = std::uniform_real_distribution()(random_);
  Samples samples{.is_gated = std::atomic_ref(flags->gave_up) == 0};
  for (std::size_t sample = 0; sample < count; ++sample) {
    const auto time_of = [&](std::size_t event) {
      const std::size_t origin = has_one_origin ? 0 : 2 * sample;
      const double time_us = event == origin ? 0 : events_[event].microseconds_since(events_[origin]);
      return simulated_tick_us_ > 0 ? simulated_tick_us_ * std::floor(time_us / simulated_tick_us_ + phase) : time_us;
    };
    samples.times_us.push_back(time_of(2 * sample + 1) - time_of(2 * sample));
  }
  return samples;
}

Samples EventTimer::read(std::size_t count, const Step& prepare, const Step& launch) {
  return sample_through_tick(count, tick_us_, [&](std::size_t readings) {
    return sample_until_gated(readings, [&](std::size_t batch) { return read_batch(batch, prepare, launch); });
  });
}

Samples EventTimer::time(std::size_t count, const Step& prepare, const Step& launch) {
  Samples samples = read(count, prepare, launch);
  for (double& time_us : samples.times_us) time_us = launch_time_us(time_us, overhead_us_);
  return samples;
}

}  // namespace lt
