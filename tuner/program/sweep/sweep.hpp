#pragma once

#include "tuner/model/result/tune_report.hpp"
#include "tuner/program/sweep/settings.hpp"
#include "tuner/tune/options.hpp"

namespace lt::sweep {

struct Swept {
  TuneReport report;
  std::string verification;  // in a sentence
  std::string build;         // the winner's two commands, for a shell
  std::string run;
};

// Tunes a program by building and running it, and leaves the winner built. `worker` starts a process that runs
// `serve_run`. Any thread may call the listener's checkpoint.
Swept sweep(const Settings& settings, const TuneOptions& options, const Command& worker, const Path& plugin,
            const Listener& listener);

}  // namespace lt::sweep
