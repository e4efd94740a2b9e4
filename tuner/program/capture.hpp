#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/compile/source.hpp"
#include "tuner/plugin/capture_folder.hpp"
#include "tuner/plugin/watch.hpp"
#include "tuner/run/options.hpp"

// From what the plugin left behind to a folder that `tune` takes. See docs/plugin.md.
namespace lt::plugin {

struct CaptureOptions {
  Wanted wanted;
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
Capture finish_capture(const Watched& watched, const CaptureOptions& options, CaptureFolder& folder,
                       const Checkpoint& checkpoint);

}  // namespace lt::plugin
