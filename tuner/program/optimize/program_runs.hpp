#pragma once

#include "tuner/program/trace_program.hpp"

namespace lt::plugin {

struct ProgramRun {
  ProgramTrace trace;
  double wall_s = 0;
  std::optional<std::string> failure;  // how it ended, with its last words
};

// Runs one program again and again under the plugin, and keeps its output off the terminal.
class ProgramRuns {
 public:
  // `work` is a private folder.
  ProgramRuns(Command program, Path libraries, Path work);

  // The plugin's files go to a new folder of that name in `work`, and PTX to the one of `work` itself. Throws if the
  // user interrupts the program.
  ProgramRun run(const std::string& name, TraceOptions options) const;
  // Likewise, and fails where the program does.
  ProgramRun run_or_fail(const std::string& name, TraceOptions options) const;

  const Path& libraries() const { return libraries_; }
  const Path& work() const { return work_; }

 private:
  Command program_;
  Path libraries_;
  Path work_;
  std::int64_t input_start_;  // where standard input is a file, each run reads it from here
};

}  // namespace lt::plugin
