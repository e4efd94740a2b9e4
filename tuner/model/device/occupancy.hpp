#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "tuner/model/device/device.hpp"

namespace lt {

// What one block asks of an SM.
struct BlockResources {
  int threads = 0;
  int registers = 0;              // for each thread
  std::int64_t shared_bytes = 0;  // static and dynamic; the opt-in is assumed
  int barriers = 1;
  std::optional<int> carveout;  // percent of the SM's shared memory; absent: the driver's choice
};

// `warps`: the SM's room for threads. `blocks`: its most resident blocks.
enum class Limiter : std::uint8_t { warps, registers, shared_memory, blocks, barriers };
std::string_view to_string(Limiter limiter);

struct Occupancy {
  int blocks_per_sm = 0;  // 0: it cannot launch
  double percent = 0;
  Limiter limiter = Limiter::warps;  // where several bind, the first in the enum's order
};

// Agrees with cuOccupancyMaxActiveBlocksPerMultiprocessor.
Occupancy occupancy(const Device& device, const BlockResources& block_resources);

// The block size that cuOccupancyMaxPotentialBlockSize picks, up to `max_threads`; 0 where none launches.
int occupancy_api_block(const Device& device, int max_threads,
                        const std::function<BlockResources(int threads)>& block_resources);

// Register caps worth trying, ascending: a few occupancy steps on both sides of the compiler's own count.
std::vector<int> register_caps(const Device& device, const BlockResources& uncapped);

// One carve-out for each split between L1 and shared memory that the device really has and that holds a block,
// ascending.
std::vector<int> carveouts(const Device& device, const BlockResources& block_resources);

}  // namespace lt
