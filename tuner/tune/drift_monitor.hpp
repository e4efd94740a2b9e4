#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "drivers/system/process.hpp"
#include "tuner/model/result/journal.hpp"

namespace lt {

// By what fraction one of two timings of a launch is slower; 0 if noise explains it, or they are of different launches.
double relative_difference(const Trial& a, const Trial& b);

// Times one config again and again. When it runs slower than it can, the GPU is throttling or serving another process,
// and the timings taken meanwhile are in doubt.
class DriftMonitor {
 public:
  struct Hooks {
    std::function<Trial()> measure_control;
    std::function<void(const Entry&)> record;
  };
  explicit DriftMonitor(Hooks hooks) : hooks_(std::move(hooks)) {}

  // Trials of an earlier run, whose control took `control` at best. They are in doubt if it now runs otherwise.
  void inherit(std::vector<Config> configs, const Trial& control);
  // A config was timed. Now and then this checks.
  void timed(const Config& config);
  // Times the control. Gives the most drift since the last check, as a fraction; 0 if noise explains it.
  double check();
  double drift_of(const Trial& trial) const;

  // The configs in doubt, which are then forgotten.
  std::vector<Config> take_drifted() { return std::exchange(drifted_, {}); }
  double worst() const { return worst_; }

 private:
  struct Interval {
    std::vector<Config> configs;
    double control_us = 0;  // the slower of the two controls around it
  };

  void mark_drifted(std::vector<Config>& configs, double drift);

  Hooks hooks_;
  std::optional<Trial> fastest_control_;
  double latest_us_ = 0;
  Clock::time_point due_;
  std::vector<Config> open_;
  std::vector<Interval> intervals_;
  std::vector<Config> inherited_;
  std::optional<Trial> inherited_control_;
  std::vector<Config> drifted_;
  double worst_ = 0;
};

}  // namespace lt
