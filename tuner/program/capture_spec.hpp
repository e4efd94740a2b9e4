#pragma once

#include <string>
#include <vector>

#include "tuner/plugin/capture.hpp"
#include "tuner/run/draft/sketch.hpp"

namespace lt::plugin {

// Writes the spec and all that it names, in place of an earlier one. Gives what the launch may rest on that was not
// captured.
std::vector<std::string> write_spec(const Snapshot& snapshot, const CaptureOptions& options, CaptureFolder& folder);

// The part of that which is about data. Each of the sketch's constants has its symbol in its type.
struct DataTables {
  std::string text;
  std::vector<std::string> doubts;
};
DataTables write_data(const Snapshot& snapshot, const draft::Sketch& sketch, CaptureFolder& folder);

}  // namespace lt::plugin
