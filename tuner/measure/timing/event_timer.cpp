#include "tuner/measure/stopwatch.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>

namespace lt {
namespace {

constexpr std::uint64_t gate_patience_ns = 20'000'000;
constexpr double event_resolution_us = 0.032;

}  // namespace

Stopwatch::Stopwatch(const Harness& harness, const Device& device)
    : harness_(harness), evicting_(2 * static_cast<std::size_t>(device.l2_bytes)) {
  harness.fill(view_of(evicting_.span(), Scalar::uint64), Fill::zeros);
  // An idle GPU runs at a fraction of its clock, and this wakes it.
  for (int pass = 0; pass < 256; ++pass) evict_l2();
  overhead_us_ = timing_of(time_us(31, [this] { evict_l2(); }, [] {})).time_us;
}

bool Stopwatch::run_gated(std::size_t count, const Step& prepare, const Step& launch) {
  harness_.stream().synchronize();
  harness::GateFlags* const flags = std::construct_at(static_cast<harness::GateFlags*>(flags_.get()));
  harness_.gate(flags, gate_patience_ns);
  for (std::size_t sample = 0; sample < count; ++sample) {
    prepare();
    events_[2 * sample].record(harness_.stream());
    launch();
    events_[2 * sample + 1].record(harness_.stream());
  }
  std::atomic_ref(flags->open) = 1;
  harness_.stream().synchronize();
  return std::atomic_ref(flags->gave_up) == 0;
}

std::vector<double> Stopwatch::time_us(std::size_t count, const Step& prepare, const Step& launch) {
  if (events_.size() < 2 * count) events_.resize(2 * count);
  // A first launch may wait for the GPU, to grow its local memory say, and a busy host may stall. Both pass.
  if (!run_gated(count, prepare, launch) && !run_gated(count, prepare, launch)) run_gated(count, prepare, launch);

  std::vector<double> samples_us(count);
  for (std::size_t sample = 0; sample < count; ++sample) {
    const double read_us = events_[2 * sample + 1].microseconds_since(events_[2 * sample]);
    samples_us[sample] = std::round(std::max(read_us - overhead_us_, event_resolution_us) * 1e3) / 1e3;
  }
  return samples_us;
}

}  // namespace lt
