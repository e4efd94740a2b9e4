#include "tuner/run/drift.hpp"

#include <algorithm>

#include "tuner/measure/pace.hpp"

namespace lt {
namespace {

constexpr Seconds least_interval{0.25};
constexpr int interval_in_controls = 20;

double drift_between(const Trial& calm, double time_us) {
  return lt::drift_between(timing_of(calm.measurement.samples_us), time_us);
}

}  // namespace

double difference_in_pace(const Trial& a, const Trial& b) {
  if (!a.ok() || !b.ok() || a.launch_hash != b.launch_hash) return 0;
  return difference_in_pace(a.measurement, b.measurement);
}

void DriftWatch::inherit(std::vector<Config> configs, const Trial& control) {
  inherited_ = std::move(configs);
  inherited_control_ = control;
}

void DriftWatch::timed(const Config& config) {
  open_.push_back(config);
  if (Clock::now() >= due_) check();
}

double DriftWatch::drift_of(const Trial& trial) const {
  return calm_ && trial.ok() && trial.launch_hash == calm_->launch_hash ? drift_between(*calm_, trial.time_us()) : 0;
}

void DriftWatch::doubt(std::vector<Config>& configs, double drift) {
  if (drift == 0 || configs.empty()) return;
  worst_ = std::max(worst_, drift);
  for (Config& config : std::exchange(configs, {})) {
    hooks_.record({Stage::drifted, {.config = config, .measurement = {Status::skipped, "its time is in doubt"}}});
    doubted_.push_back(std::move(config));
  }
}

double DriftWatch::check() {
  const Clock::time_point start = Clock::now();
  Trial control = hooks_.measure_control();
  due_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                            std::max<Seconds>(least_interval, interval_in_controls * (Clock::now() - start)));
  // One slow reading may be a hiccup, which the median of a trial's samples also rides out.
  if (drift_of(control) > 0) control = std::ranges::min(control, hooks_.measure_control(), {}, &Trial::time_us);
  if (!control.ok()) return 0;
  hooks_.record({Stage::control, control});

  if (!calm_ || control.time_us() < calm_->time_us()) calm_ = control;
  stretches_.push_back({std::exchange(open_, {}), std::max(latest_us_, control.time_us())});
  latest_us_ = control.time_us();
  for (Stretch& stretch : stretches_) doubt(stretch.configs, drift_between(*calm_, stretch.control_us));
  if (inherited_control_) doubt(inherited_, difference_in_pace(*inherited_control_, *calm_));
  return drift_between(*calm_, stretches_.back().control_us);
}

}  // namespace lt
