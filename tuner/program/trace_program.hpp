#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/system/foreground.hpp"
#include "tuner/plugin/messages/messages.hpp"

namespace lt::plugin {

struct ProgramTrace {
  ExitStatus ending;
  std::vector<Report> reports;
  std::vector<std::string> warnings;
  bool tracing_failed = false;  // the plugin could not look, so finding nothing means nothing
};

// Runs a program to its end with the plugin `library` in it. `folder` is empty and private.
ProgramTrace trace_program(const Command& program, const Path& library, const Path& folder,
                           std::optional<CaptureRequest> wanted);

}  // namespace lt::plugin
