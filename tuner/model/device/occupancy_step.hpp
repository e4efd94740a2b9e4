#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tuner/model/device/occupancy.hpp"

namespace lt {

// The least that a block must give up for one more to fit on an SM.
struct OccupancyStep {
  int fewer_registers = 0;
  std::int64_t fewer_shared_bytes = 0;
  Occupancy reached;
};

// Absent where neither registers nor shared memory stand in the way.
std::optional<OccupancyStep> next_step(const Device& device, const BlockResources& block_resources);

// "8 registers fewer would reach 62.5% occupancy"
std::string to_string(const OccupancyStep& step);

}  // namespace lt
