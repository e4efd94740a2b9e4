#include "tuner/model/device/occupancy_step.hpp"

#include <vector>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

// The most of one resource, up to what `own` has, at which so many blocks fit when the other is free.
template <class Amount>
Amount most_for(int blocks, const Device& device, const BlockResources& own, Amount BlockResources::* resource) {
  BlockResources trial = own;
  trial.registers = 0;
  trial.shared_bytes = 0;
  Amount low = 0;
  for (Amount high = own.*resource; low < high;) {
    trial.*resource = high - (high - low) / 2;
    if (occupancy(device, trial).blocks_per_sm >= blocks) {
      low = trial.*resource;
    } else {
      high = trial.*resource - 1;
    }
  }
  return low;
}

}  // namespace

std::optional<OccupancyStep> next_step(const Device& device, const BlockResources& block_resources) {
  const int blocks = occupancy(device, block_resources).blocks_per_sm + 1;
  BlockResources smaller = block_resources;
  smaller.registers = most_for(blocks, device, block_resources, &BlockResources::registers);
  smaller.shared_bytes = most_for(blocks, device, block_resources, &BlockResources::shared_bytes);
  const Occupancy reached = occupancy(device, smaller);
  if (reached.blocks_per_sm < blocks) return std::nullopt;
  return OccupancyStep{block_resources.registers - smaller.registers,
                       block_resources.shared_bytes - smaller.shared_bytes, reached};
}

std::string to_string(const OccupancyStep& step) {
  std::vector<std::string> savings;
  if (step.fewer_registers > 0)
    savings.push_back(counted(static_cast<std::uint64_t>(step.fewer_registers), "register") + " fewer");
  if (step.fewer_shared_bytes > 0)
    savings.push_back(counted(static_cast<std::uint64_t>(step.fewer_shared_bytes), "byte") + " less shared memory");
  return fmt::format("{} would reach {} occupancy", join(savings, " and "), percent_text(step.reached.percent));
}

}  // namespace lt
