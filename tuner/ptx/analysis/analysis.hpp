#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "tuner/ptx/analysis/flow.hpp"

namespace lt::ptx {

// A place in a kernel's parameters.
struct ParameterSlot {
  std::size_t parameter = 0;
  std::size_t offset = 0;

  auto operator<=>(const ParameterSlot&) const = default;
};
using Slots = std::set<ParameterSlot>;

// The slot that an `ld.param` reads first. Empty for any other instruction, and where the place is computed.
std::optional<ParameterSlot> slot_read_by(const Flow& flow, const Instruction& instruction);

// The slots that the kernel reads into registers of 2 to 8 bytes, each with the bytes that are read.
std::set<std::pair<ParameterSlot, std::size_t>> slots_read_by(const Flow& kernel);

// Why the threads may depend on one another, or on where they run. Empty where they provably do not.
std::optional<std::string> why_threads_cooperate(const KernelFlows& flows);
// The same, of the blocks.
std::optional<std::string> why_blocks_cooperate(const KernelFlows& flows);

// Why another block shape may give another result. Empty where it is proved that threads do not cooperate, and see
// their position only as blockIdx * blockDim + threadIdx and as gridDim * blockDim.
std::optional<std::string> why_block_matters(const KernelFlows& flows);

// What the code itself says about the blocks that it was written for.
struct BlockLimits {
  // It reads threadIdx on that axis, but never blockDim, so it cannot adapt to another extent.
  std::array<bool, 3> is_compiled_in{};
  // Each thread indexes a shared array by threadIdx.x, and a wider block would pass its end.
  std::optional<std::int64_t> most_x;
};
BlockLimits block_limits(const KernelFlows& flows);

// Hints at how the grid was meant to follow the block. None of it is proved.
struct PositionUse {
  std::array<bool, 3> reads_block_extent{};
  std::array<bool, 3> reads_grid_extent{};
  // By the grid's axis and then the block's: something from blockIdx is multiplied by something from blockDim.
  std::array<std::array<bool, 3>, 3> scales_block_index{};
};
PositionUse position_use(const KernelFlows& flows);

// What a kernel may do with its arguments. Where an address cannot be traced to one pointer, all of them count.
struct ArgumentUse {
  Slots reads;
  Slots writes;
  bool has_untraced_write = false;
  // The scalars that flow into these.
  Slots addresses;
  Slots loop_counts;
  Slots branches;
  // The plain global loads whose address is traced, with the pointers that it may come from. There are none
  // where a fence may make them see what is written from outside the launch.
  std::map<const Statement*, Slots> loads;
};
ArgumentUse argument_use(const KernelFlows& flows, const Slots& pointers);

}  // namespace lt::ptx
