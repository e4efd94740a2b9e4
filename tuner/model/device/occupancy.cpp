#include "tuner/model/device/occupancy.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace lt {
namespace {

constexpr int unlimited = std::numeric_limits<int>::max();
constexpr int register_step = 8;  // a thread's registers are allocated in multiples of this
constexpr int most_registers = 255;
constexpr int least_cap = 24;  // ptxas raises any lower cap to this
constexpr int first_arch_with_carveout = 70;

int ceil_div(int value, int step) { return (value + step - 1) / step; }
int round_up(int value, int step) { return ceil_div(value, step) * step; }

// Bounded, so that a block of any size is safe to reckon with.
int warps_of(const Device& device, const BlockResources& block_resources) {
  return ceil_div(std::clamp(block_resources.threads, 1, device.max_threads_per_block), device.warp_size);
}

int blocks_by_warps(const Device& device, const BlockResources& block_resources) {
  if (block_resources.threads < 1 || block_resources.threads > device.max_threads_per_block) return 0;
  return device.max_threads_per_sm / device.warp_size / warps_of(device, block_resources);
}

int blocks_by_registers(const Device& device, const BlockResources& block_resources) {
  if (block_resources.registers <= 0) return unlimited;
  if (block_resources.registers > most_registers) return 0;
  const int per_warp = round_up(block_resources.registers, register_step) * device.warp_size;
  const int warps = warps_of(device, block_resources);
  // A warp's registers lie within one partition of the SM, and a launch is checked as if it used four alike.
  if (per_warp * round_up(warps, 4) > device.registers_per_block) return 0;
  const int partitions = device.arch == 60 ? 2 : 4;
  return device.registers_per_sm / partitions / per_warp * partitions / warps;
}

// The sizes that the SM's shared memory can take, ascending.
std::vector<int> shared_splits_bytes(const Device& device) {
  std::vector<int> splits;
  if (device.arch >= first_arch_with_carveout) {
    const int least_kib = device.arch == 75 ? 32 : 0;
    for (const int split_kib : {0, 8, 16, 32, 64, 100, 132, 164, 196, 228}) {
      if (split_kib >= least_kib && split_kib * 1024 < device.shared_bytes_per_sm) splits.push_back(split_kib * 1024);
    }
  }
  splits.push_back(device.shared_bytes_per_sm);
  return splits;
}

// What a block takes of the SM's shared memory. Absent where no block may have that much.
std::optional<int> allocated_shared_bytes(const Device& device, const BlockResources& block_resources) {
  if (block_resources.shared_bytes < 0 || block_resources.shared_bytes > device.max_shared_bytes) return std::nullopt;
  return round_up(static_cast<int>(block_resources.shared_bytes) + device.reserved_shared_bytes,
                  device.arch < 80 ? 256 : 128);
}

int blocks_by_shared_memory(const Device& device, const BlockResources& block_resources) {
  const std::optional<int> block_bytes = allocated_shared_bytes(device, block_resources);
  if (!block_bytes) return 0;
  if (*block_bytes == 0) return unlimited;
  // The carve-out is a preference: the driver takes the next split that holds both it and one block.
  const int preferred_bytes =
      std::clamp(block_resources.carveout.value_or(100), 0, 100) * device.shared_bytes_per_sm / 100;
  for (const int split_bytes : shared_splits_bytes(device)) {
    if (split_bytes >= std::max(preferred_bytes, *block_bytes)) return split_bytes / *block_bytes;
  }
  return 0;
}

int blocks_by_barriers(const Device& device, const BlockResources& block_resources) {
  if (device.arch < 90 || block_resources.barriers <= 0) return unlimited;
  const int barriers_per_slot = device.arch <= 100 ? 2 : 1;
  return device.max_blocks_per_sm * barriers_per_slot / block_resources.barriers;
}

int blocks_under_cap(const Device& device, BlockResources block_resources, int cap) {
  block_resources.registers = std::min(cap, most_registers);
  return occupancy(device, block_resources).blocks_per_sm;
}

// The highest caps that each gain a block, descending. Spills soon cost more than blocks gain, so there are at most
// two, and the second leaves the kernel over half of its registers.
std::vector<int> caps_below(const Device& device, const BlockResources& uncapped, int allocated) {
  std::vector<int> caps;
  int blocks = blocks_under_cap(device, uncapped, allocated);
  for (int cap = allocated - register_step; cap >= least_cap && caps.size() < 2; cap -= register_step) {
    if (!caps.empty() && 2 * cap <= uncapped.registers) break;
    const int more_blocks = blocks_under_cap(device, uncapped, cap);
    if (more_blocks > blocks) caps.push_back(cap);
    blocks = more_blocks;
  }
  return caps;
}

// Any cap changes how ptxas schedules, even one that the kernel already meets. So these are the two nearest, and the
// tops of the next two occupancy steps.
std::vector<int> caps_from(const Device& device, const BlockResources& uncapped, int allocated) {
  std::vector<int> caps;
  int steps = 0;
  for (int cap = allocated; cap <= most_registers + 1 && steps < 2; cap += register_step) {
    const int blocks = blocks_under_cap(device, uncapped, cap);
    if (blocks == 0) break;
    const bool tops_a_step = cap > most_registers || blocks_under_cap(device, uncapped, cap + register_step) < blocks;
    if (tops_a_step || cap <= allocated + register_step) caps.push_back(std::min(cap, most_registers));
    if (tops_a_step && cap > allocated) ++steps;
  }
  return caps;
}

}  // namespace

std::string_view to_string(Limiter limiter) {
  constexpr std::array names{"warps", "registers", "shared_memory", "blocks", "barriers"};
  return names.at(static_cast<std::size_t>(limiter));
}

Occupancy occupancy(const Device& device, const BlockResources& block_resources) {
  const std::array blocks_by_limiter{blocks_by_warps(device, block_resources),
                                     blocks_by_registers(device, block_resources),
                                     blocks_by_shared_memory(device, block_resources), device.max_blocks_per_sm,
                                     blocks_by_barriers(device, block_resources)};
  const auto* const least = std::ranges::min_element(blocks_by_limiter);
  return {.blocks_per_sm = *least,
          .percent = 100.0 * *least * warps_of(device, block_resources) * device.warp_size / device.max_threads_per_sm,
          .limiter = static_cast<Limiter>(least - blocks_by_limiter.begin())};
}

int occupancy_api_block(const Device& device, int max_threads,
                        const std::function<BlockResources(int threads)>& block_resources) {
  const int limit = std::clamp(max_threads, 0, device.max_threads_per_block);
  int best_block = 0;
  int most_resident = 0;
  for (int aligned = round_up(limit, device.warp_size); aligned > 0; aligned -= device.warp_size) {
    const int threads = std::min(aligned, limit);
    const int resident = threads * occupancy(device, block_resources(threads)).blocks_per_sm;
    if (resident > most_resident) {
      best_block = threads;
      most_resident = resident;
    }
  }
  return best_block;
}

std::vector<int> register_caps(const Device& device, const BlockResources& uncapped) {
  const int allocated = round_up(std::min(uncapped.registers, most_registers), register_step);
  if (allocated < least_cap) return {};
  std::vector<int> caps = caps_from(device, uncapped, allocated);
  for (const int cap : caps_below(device, uncapped, allocated)) caps.insert(caps.begin(), cap);
  return caps;
}

std::vector<int> carveouts(const Device& device, const BlockResources& block_resources) {
  const std::optional<int> block_bytes = allocated_shared_bytes(device, block_resources);
  if (device.arch < first_arch_with_carveout || !block_bytes) return {};
  std::vector<int> percents;
  for (const int split_bytes : shared_splits_bytes(device)) {
    // 0 gives the least split that holds a block. The others are rounded down, because the driver rounds up.
    if (split_bytes >= *block_bytes)
      percents.push_back(percents.empty() ? 0 : split_bytes * 100 / device.shared_bytes_per_sm);
  }
  return percents;
}

}  // namespace lt
