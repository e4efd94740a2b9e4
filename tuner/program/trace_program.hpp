#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/system/foreground.hpp"
#include "tuner/plugin/messages/messages.hpp"

namespace lt::plugin {

constexpr const char* plugin_file_name = "liblaunchtune_plugin.so";

struct ProgramTrace {
  ExitStatus ending;
  std::vector<Report> reports;
  std::vector<std::string> warnings;
  bool tracing_failed = false;  // the plugin could not look, so finding nothing means nothing
};

struct TraceOptions {
  Request request;  // its folders of CUPTI are filled in
  Variables variables;
  Path output;  // a file for all that the program prints, if not this process's streams
};

// Runs a program to its end with the plugin `library` in it. `folder` is private, and holds no report.
ProgramTrace trace_program(const Command& program, const Path& library, const Path& folder, TraceOptions options);

}  // namespace lt::plugin
