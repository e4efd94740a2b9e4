#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/program/capture_folder.hpp"
#include "tuner/program/trace_program.hpp"
#include "tuner/source/source.hpp"
#include "tuner/tune/options.hpp"

// From what the plugin left behind to a folder that `tune` takes. See docs/plugin.md.
namespace lt::plugin {

struct CaptureOptions {
  CaptureRequest wanted;
  std::optional<Source> source;
  std::vector<Path> include;
  TuneOptions replay;  // its workers
};

struct Capture {
  std::string symbol;
  Launch launch;
  int device = 0;      // as this process numbers them
  double time_us = 0;  // of the replay
};

// Writes the spec and its data, and runs it once to see that it gives the program's output.
Capture finish_capture(const ProgramTrace& trace, const CaptureOptions& options, CaptureFolder& folder,
                       const Checkpoint& checkpoint);

}  // namespace lt::plugin
