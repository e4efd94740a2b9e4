#pragma once

#include "tuner/model/spec/guard.hpp"
#include "tuner/plugin/messages/messages.hpp"
#include "tuner/plugin/plan/plan.hpp"

// Which launches of a program to tune, and what may be assumed of each.
namespace lt::plugin {

// Launches of one kernel that are tuned as one.
struct LaunchGroup {
  std::string symbol;
  LaunchRange range;  // with a grid where they all have the same
  bool is_whole_kernel = false;
  double time_us = 0;
  std::uint64_t typical_launch = 1;
  std::vector<SeenLaunch> samples;
};

struct SurveyedKernel {
  KernelOutcome outcome;  // with an account where it is left alone
  std::vector<LaunchGroup> groups;
};

// Of a run that sampled its launches. All the kernels, the longest first. Those that have groups are the ones called
// `name`, or without one, those that make up 95% of the time.
std::vector<SurveyedKernel> survey_kernels(const std::vector<Report>& reports, const std::optional<std::string>& name);

// Keeps what holds for every sampled launch of the group, and can be checked while the program runs.
void limit_to_group(Assumptions& assumptions, const LaunchGroup& group, const Snapshot& captured);

}  // namespace lt::plugin
