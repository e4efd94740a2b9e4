#pragma once

#include "drivers/system/process.hpp"
#include "tuner/api/include/launchtune/launchtune.hpp"

namespace lt::cli {

// A run's progress on standard error: one live line on a terminal, and a plain line now and then in a log.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void show(const launchtune::Progress& progress);
  void erase();

 private:
  bool live_;
  bool drawn_ = false;
  Clock::time_point shown_;
};

}  // namespace lt::cli
