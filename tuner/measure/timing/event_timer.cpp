#include "tuner/measure/timing/event_timer.hpp"

#include <atomic>
#include <cmath>
#include <memory>

namespace lt {
namespace {

constexpr std::uint64_t gate_timeout_ns = 20'000'000;

}  // namespace

EventTimer::EventTimer(const Harness& harness, const Device& device)
    : harness_(harness), evicting_(2 * static_cast<std::size_t>(device.l2_bytes)) {
  harness.fill(view_of(evicting_.span(), Scalar::uint64), Fill::zeros);
  // An idle GPU runs at a fraction of its clock, and this wakes it.
  for (int pass = 0; pass < 256; ++pass) evict_l2();
  overhead_us_ = timing_of(time(31, [this] { evict_l2(); }, [] {}).times_us).time_us;
}

Samples EventTimer::time_batch(std::size_t count, const Step& prepare, const Step& launch) {
  harness_.stream().synchronize();
  harness::GateFlags* const flags = std::construct_at(static_cast<harness::GateFlags*>(flags_.get()));
  harness_.gate(flags, gate_timeout_ns);
  for (std::size_t sample = 0; sample < count; ++sample) {
    prepare();
    events_[2 * sample].record(harness_.stream());
    launch();
    events_[2 * sample + 1].record(harness_.stream());
  }
  std::atomic_ref(flags->open) = 1;
  harness_.stream().synchronize();

  Samples samples{.is_gated = std::atomic_ref(flags->gave_up) == 0};
  for (std::size_t sample = 0; sample < count; ++sample)
    samples.times_us.push_back(
        launch_time_us(events_[2 * sample + 1].microseconds_since(events_[2 * sample]), overhead_us_));
  return samples;
}

Samples EventTimer::time(std::size_t count, const Step& prepare, const Step& launch) {
  if (events_.size() < 2 * count) events_.resize(2 * count);
  return sample_until_gated(count, [&](std::size_t batch) { return time_batch(batch, prepare, launch); });
}

}  // namespace lt
