#pragma once

#include "drivers/system/checkpoint.hpp"
#include "drivers/system/foreground.hpp"

// One run of a build or a program. A worker starts it, so that it ends with all its children when that worker does.
namespace lt::sweep {

struct RunJob {
  Command command;
  Variables variables;
  Path log;  // for its standard error, and its output unless that has a file of its own
  Path output;
  Path plugin;  // with none, no kernel is timed
  Path plugin_folder;
  bool saves_copies = false;
  std::optional<std::string> kernel;  // only those of this name count
};

struct RunOutcome {
  std::optional<std::string> failure;  // "ended with status 1"
  bool timed_out = false;
  double wall_us = 0;
  double kernels_us = 0;
  std::string gpu;
  std::string plugin_warnings;
};

RunOutcome run_job(const Command& worker, const RunJob& job, Seconds limit, const Checkpoint& checkpoint);

// The worker's side.
void serve_run(Channel& channel);

}  // namespace lt::sweep
