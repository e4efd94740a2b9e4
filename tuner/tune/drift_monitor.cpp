#include "tuner/tune/drift_monitor.hpp"

#include <algorithm>

#include "tuner/measure/timing/sampling.hpp"

namespace lt {
namespace {

constexpr Seconds least_interval{0.25};
constexpr int interval_in_controls = 20;

double drift_between(const Trial& baseline, double time_us) {
  return lt::drift_between(timing_of(baseline.measurement.samples_us), time_us);
}

}  // namespace

double relative_difference(const Trial& a, const Trial& b) {
  if (!a.ok() || !b.ok() || a.launch_hash != b.launch_hash) return 0;
  return relative_difference(a.measurement, b.measurement);
}

void DriftMonitor::inherit(std::vector<Config> configs, const Trial& control) {
  inherited_ = std::move(configs);
  inherited_control_ = control;
}

void DriftMonitor::timed(const Config& config) {
  open_.push_back(config);
  if (Clock::now() >= due_) check();
}

double DriftMonitor::drift_of(const Trial& trial) const {
  return fastest_control_ && trial.ok() && trial.launch_hash == fastest_control_->launch_hash
             ? drift_between(*fastest_control_, trial.time_us())
             : 0;
}

void DriftMonitor::mark_drifted(std::vector<Config>& configs, double drift) {
  if (drift == 0 || configs.empty()) return;
  worst_ = std::max(worst_, drift);
  for (Config& config : std::exchange(configs, {})) {
    hooks_.record({Stage::drifted, {.config = config, .measurement = {Status::skipped, "its time is in doubt"}}});
    drifted_.push_back(std::move(config));
  }
}

double DriftMonitor::check() {
  const Clock::time_point start = Clock::now();
  Trial control = hooks_.measure_control();
  due_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                            std::max<Seconds>(least_interval, interval_in_controls * (Clock::now() - start)));
  // One slow reading may be a hiccup, which the median of a trial's samples also rides out.
  if (drift_of(control) > 0) control = std::ranges::min(control, hooks_.measure_control(), {}, &Trial::time_us);
  if (!control.ok()) return 0;
  hooks_.record({Stage::control, control});

  if (!fastest_control_ || control.time_us() < fastest_control_->time_us()) fastest_control_ = control;
  intervals_.push_back({std::exchange(open_, {}), std::max(latest_us_, control.time_us())});
  latest_us_ = control.time_us();
  for (Interval& interval : intervals_)
    mark_drifted(interval.configs, drift_between(*fastest_control_, interval.control_us));
  if (inherited_control_) mark_drifted(inherited_, relative_difference(*inherited_control_, *fastest_control_));
  return drift_between(*fastest_control_, intervals_.back().control_us);
}

}  // namespace lt
