#pragma once

#include <string>
#include <vector>

#include "tuner/plugin/plan/plan.hpp"

// What a plan gained, for a terminal and as a page.
namespace lt {

struct KernelTimes {
  double before_us = 0;
  double after_us = 0;

  double gain() const { return after_us > 0 ? before_us / after_us : 1; }
};
KernelTimes total_times(const std::vector<plugin::KernelOutcome>& outcomes);
// "Kernel time: 160.17 ms → 98.2 ms, 1.63× faster."
std::string kernel_time_text(const std::vector<plugin::KernelOutcome>& outcomes);
std::string outcome_table(const std::vector<plugin::KernelOutcome>& outcomes);

// Libraries have names of a thousand characters. This has at most 100.
std::string brief_name(const std::string& symbol);

}  // namespace lt
