#pragma once

#include "tuner/program/capture/capture.hpp"
#include "tuner/program/optimize/launch_groups.hpp"
#include "tuner/tune/options.hpp"

namespace lt::plugin {

struct TunedGroup {
  std::optional<Swap> swap;
  std::string why_none;
};
LT_WIRE(TunedGroup, swap, why_none)

// Finishes the capture of a group's typical launch, which the plugin left in `folder`, and tunes it.
TunedGroup tune_group(const LaunchGroup& group, const CaptureOptions& options, CaptureFolder& folder,
                      Clock::time_point deadline, const Checkpoint& checkpoint);

}  // namespace lt::plugin
