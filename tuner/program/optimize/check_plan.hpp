#pragma once

#include "tuner/plugin/plan/plan.hpp"
#include "tuner/program/optimize/program_runs.hpp"

namespace lt::plugin {

// Of one run without the plan, and one with it.
struct WallTimes {
  double before_s = 0;
  double after_s = 0;
};

// Runs the program with the plan, and drops each swap that gives another output there or saves no time. Fills in the
// plan's outcomes. `survey` is an earlier run without a plan.
WallTimes check_in_program(Plan& plan, const ProgramRuns& runs, const ProgramRun& survey,
                           const std::function<void(const std::string&)>& announce);

}  // namespace lt::plugin
