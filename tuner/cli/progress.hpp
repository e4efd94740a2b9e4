#pragma once

#include <string>

#include "tuner/run/options.hpp"

namespace lt::cli {

// A run's progress on standard error: one live line on a terminal, and a plain line now and then in a log.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  Listener listener();
  const Progress& latest() const { return latest_; }
  void erase();

 private:
  void show(const Progress& progress);

  bool live_;
  bool drawn_ = false;
  Clock::time_point shown_;
  Progress latest_;
};

}  // namespace lt::cli
