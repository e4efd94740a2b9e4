#pragma once

#include <vector>

#include "tuner/plugin/messages/messages.hpp"

namespace lt::plugin {

struct WantedLaunch {
  Snapshot snapshot;
  std::vector<SeenLaunch> others;  // of the same kernel, in the same process
};

// Finds it among the reports of a program's processes, or says why it is not there.
WantedLaunch find_wanted_launch(const std::vector<Report>& reports, const CaptureRequest& wanted);

}  // namespace lt::plugin
