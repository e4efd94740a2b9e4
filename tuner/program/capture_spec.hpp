#pragma once

#include <string>
#include <vector>

#include "tuner/init/spec_draft.hpp"
#include "tuner/program/capture.hpp"

namespace lt::plugin {

// Writes the spec and all that it names, in place of an earlier one. Gives what the launch may rest on that was not
// captured.
std::vector<std::string> write_spec(const Snapshot& snapshot, const CaptureOptions& options, CaptureFolder& folder);

// The part of that which is about data. Each of the draft's constants has its symbol in its type.
struct DataTables {
  std::string text;
  std::vector<std::string> diagnostics;
};
DataTables write_data(const Snapshot& snapshot, const draft::SpecDraft& draft, CaptureFolder& folder);

}  // namespace lt::plugin
