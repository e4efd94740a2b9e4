#include <cuda_occupancy.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "drivers/cuda/toolkit.hpp"
#include "tuner/model/device/occupancy.hpp"

namespace lt {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The toolkit's own, and those that only CUDA 12 compiles for.
std::vector<Device> all_devices() {
  std::vector<int> archs = supported_archs();
  archs.insert(archs.end(), {50, 52, 53, 60, 61, 62, 70, 72, 101});
  std::erase(archs, 103);  // NVIDIA corrected its barriers after CUDA 13.0
  std::vector<Device> devices(archs.size());
  std::ranges::transform(archs, devices.begin(), typical_device);
  return devices;
}

TEST(Occupancy, GivesSm103AndSm107OneBarrierForEachBlockSlot) {
  const auto blocks_on = [](int arch) {
    return occupancy(typical_device(arch), {.threads = 32, .barriers = 4}).blocks_per_sm;
  };
  EXPECT_THAT((std::array{blocks_on(100), blocks_on(103), blocks_on(107)}), ElementsAre(16, 8, 4));
}

TEST(Occupancy, OfAGpuNewerThanTheTableFollowsTheLastBeforeIt) {
  const Device device = nearest_typical_device(150);
  EXPECT_EQ(std::pair(device.arch, device.max_threads_per_sm), std::pair(150, typical_device(121).max_threads_per_sm));
}

// A device and a kernel in the terms of cuda_occupancy.h.
struct Calculator {
  cudaOccDeviceProp properties;
  cudaOccFuncAttributes attributes;
  cudaOccDeviceState state;
};

Calculator calculator_for(const Device& device, const BlockResources& block_resources) {
  Calculator calculator;
  auto& [properties, attributes, state] = calculator;
  properties.computeMajor = device.arch / 10;
  properties.computeMinor = device.arch % 10;
  properties.maxThreadsPerBlock = device.max_threads_per_block;
  properties.maxThreadsPerMultiprocessor = device.max_threads_per_sm;
  properties.regsPerBlock = device.registers_per_block;
  properties.regsPerMultiprocessor = device.registers_per_sm;
  properties.warpSize = device.warp_size;
  properties.numSms = device.sm_count;
  properties.sharedMemPerBlock = static_cast<std::size_t>(device.plain_shared_bytes);
  properties.sharedMemPerMultiprocessor = static_cast<std::size_t>(device.shared_bytes_per_sm);
  properties.sharedMemPerBlockOptin = static_cast<std::size_t>(device.max_shared_bytes);
  properties.reservedSharedMemPerBlock = static_cast<std::size_t>(device.reserved_shared_bytes);
  attributes.maxThreadsPerBlock = device.max_threads_per_block;
  attributes.numRegs = block_resources.registers;
  attributes.sharedSizeBytes = static_cast<std::size_t>(block_resources.shared_bytes);
  attributes.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  attributes.maxDynamicSharedSizeBytes = properties.sharedMemPerBlockOptin;
  attributes.numBlockBarriers = block_resources.barriers;
  state.carveoutConfig = block_resources.carveout.value_or(SHAREDMEM_CARVEOUT_DEFAULT);
  return calculator;
}

int any_of(int least, int most) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1)); }

// Small amounts are as likely as large ones, so that each resource gets to be the limiter.
BlockResources any_footprint() {
  return {.threads = any_of(1, 1100 >> any_of(0, 4)),
          .registers = any_of(0, 255 >> any_of(0, 3)),
          .shared_bytes = any_of(0, 240'000 >> any_of(0, 12)),
          .barriers = any_of(0, 16 >> any_of(0, 4)),
          .carveout = any_of(0, 1) == 0 ? std::nullopt : std::optional(any_of(0, 100))};
}

RC_GTEST_PROP(Occupancy, EqualsNvidiasCalculatorOnEveryArchitecture, ()) {
  const BlockResources block_resources = any_footprint();
  for (const Device& device : all_devices()) {
    RC_LOG() << device.name << '\n';
    const auto [properties, attributes, state] = calculator_for(device, block_resources);
    cudaOccResult theirs{};
    RC_ASSERT(cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &properties, &attributes, &state,
                                                      block_resources.threads, 0) == CUDA_OCC_SUCCESS);
    const Occupancy ours = occupancy(device, block_resources);
    RC_ASSERT(ours.blocks_per_sm == theirs.activeBlocksPerMultiprocessor);
    const std::array limits{theirs.blockLimitWarps, theirs.blockLimitRegs, theirs.blockLimitSharedMem,
                            theirs.blockLimitBlocks, theirs.blockLimitBarriers};
    RC_ASSERT(static_cast<int>(ours.limiter) == std::ranges::min_element(limits) - limits.begin());
  }
}

RC_GTEST_PROP(Occupancy, PicksTheBlockThatNvidiasCalculatorPicks, ()) {
  const BlockResources fixed = any_footprint();
  const int max_threads = any_of(0, 1) == 0 ? 1024 : any_of(1, 1100);
  const int bytes_per_thread = any_of(0, 256 >> any_of(0, 9));
  const auto block_resources_of = [&](int threads) {
    BlockResources block_resources = fixed;
    block_resources.threads = threads;
    block_resources.shared_bytes += std::int64_t{threads} * bytes_per_thread;
    return block_resources;
  };
  const auto dynamic_bytes = [&](int threads) {
    return static_cast<std::size_t>(threads) * static_cast<std::size_t>(bytes_per_thread);
  };
  for (const Device& device : all_devices()) {
    RC_LOG() << device.name << '\n';
    auto [properties, attributes, state] = calculator_for(device, fixed);
    attributes.maxThreadsPerBlock = max_threads;
    int grid = 0;
    int block = 0;
    RC_ASSERT(cudaOccMaxPotentialOccupancyBlockSizeVariableSMem(&grid, &block, &properties, &attributes, &state,
                                                                dynamic_bytes) == CUDA_OCC_SUCCESS);
    RC_ASSERT(occupancy_api_block(device, max_threads, block_resources_of) == block);
  }
}

TEST(Occupancy, CountsWholeWarpsInItsPercentage) {
  const Device device = typical_device(90);
  EXPECT_EQ(occupancy(device, {.threads = 256, .registers = 48}).percent, 62.5);
  EXPECT_EQ(occupancy(device, {.threads = 1, .registers = 16}).percent, 50);
}

TEST(Occupancy, NamesWhatKeepsABlockFromLaunching) {
  const auto reason = [](const BlockResources& block_resources) {
    const Occupancy result = occupancy(typical_device(90), block_resources);
    return result.blocks_per_sm == 0 && result.percent == 0 ? to_string(result.limiter) : "(launches)";
  };
  constexpr int most = std::numeric_limits<int>::max();
  for (const int threads : {-1, 0, 1025, most}) EXPECT_EQ(reason({.threads = threads, .registers = 32}), "warps");
  for (const int registers : {65, 256, most}) EXPECT_EQ(reason({.threads = 1024, .registers = registers}), "registers");
  EXPECT_EQ(reason({.threads = 32, .shared_bytes = 232'448}), "(launches)");
  EXPECT_EQ(reason({.threads = 32, .shared_bytes = 232'449}), "shared_memory");
  EXPECT_EQ(reason({.threads = 32, .shared_bytes = std::int64_t{1} << 40}), "shared_memory");
}

TEST(Occupancy, AppliesTheNewestRulesToANewerArchitecture) {
  Device future = typical_device(121);
  future.arch = 150;
  future.shared_bytes_per_sm = 320 * 1024;
  future.max_shared_bytes = 319 * 1024;
  EXPECT_EQ(occupancy(future, {.threads = 32, .barriers = 2}).blocks_per_sm, 12);
  EXPECT_EQ(occupancy(future, {.threads = 32, .shared_bytes = 150'000}).blocks_per_sm, 2);
  EXPECT_THAT(carveouts(future, {.threads = 32, .shared_bytes = 190'000}), ElementsAre(0, 71, 100));
}

TEST(RegisterCaps, LieOnBothSidesOfTheCompilersCount) {
  const Device device = typical_device(90);
  EXPECT_THAT(register_caps(device, {.threads = 256, .registers = 48}), ElementsAre(32, 40, 48, 56, 64, 80));
  EXPECT_THAT(register_caps(device, {.threads = 256, .registers = 255}), ElementsAre(128, 255));
}

TEST(RegisterCaps, AreNoneForATinyKernel) {
  EXPECT_THAT(register_caps(typical_device(90), {.threads = 256, .registers = 12}), IsEmpty());
}

TEST(RegisterCaps, LetABlockLaunchThatHadTooManyRegisters) {
  EXPECT_THAT(register_caps(typical_device(90), {.threads = 1024, .registers = 200}), ElementsAre(64));
}

RC_GTEST_PROP(RegisterCaps, AreFewAndLaunchAndGainABlockWhereTheyAreBelowTheCount, ()) {
  const BlockResources uncapped = any_footprint();
  for (const Device& device : all_devices()) {
    const std::vector<int> caps = register_caps(device, uncapped);
    RC_ASSERT(caps.size() <= 7U);
    int previous = 23;
    for (const int cap : caps) {
      RC_ASSERT(cap > std::exchange(previous, cap));
      BlockResources capped = uncapped;
      capped.registers = cap;
      const int to_beat = cap < uncapped.registers ? occupancy(device, uncapped).blocks_per_sm : 0;
      RC_ASSERT(occupancy(device, capped).blocks_per_sm > to_beat);
    }
  }
}

TEST(Carveouts, AreTheSplitsThatHoldABlock) {
  EXPECT_THAT(carveouts(typical_device(90), {.threads = 256}), ElementsAre(0, 7, 14, 28, 43, 57, 71, 85, 100));
  EXPECT_THAT(carveouts(typical_device(90), {.threads = 256, .shared_bytes = 150'000}), ElementsAre(0, 85, 100));
  EXPECT_THAT(carveouts(typical_device(86), {.threads = 256, .shared_bytes = 150'000}), IsEmpty());
  EXPECT_THAT(carveouts(typical_device(61), {.threads = 256}), IsEmpty());
}

std::size_t split_bytes(const Device& device, BlockResources block_resources, int carveout) {
  block_resources.carveout = carveout;
  const auto [properties, attributes, state] = calculator_for(device, block_resources);
  std::size_t preferred = 0;
  std::size_t needed = attributes.sharedSizeBytes + properties.reservedSharedMemPerBlock;
  RC_ASSERT(cudaOccSMemPerMultiprocessor(&preferred, &properties, &state) == CUDA_OCC_SUCCESS);
  RC_ASSERT(cudaOccAlignUpShmemSizeVoltaPlus(&needed, &properties) == CUDA_OCC_SUCCESS);
  return std::max(preferred, needed);
}

RC_GTEST_PROP(Carveouts, ReachEachSplitThatAnyPercentageReachesOnce, ()) {
  const BlockResources block_resources = any_footprint();
  for (const Device& device : all_devices()) {
    if (device.arch < 70 || block_resources.shared_bytes > device.max_shared_bytes) continue;
    std::vector<std::size_t> reachable;
    for (int percent = 0; percent <= 100; ++percent) {
      const std::size_t bytes = split_bytes(device, block_resources, percent);
      if (reachable.empty() || reachable.back() != bytes) reachable.push_back(bytes);
    }
    std::vector<std::size_t> reached;
    for (const int percent : carveouts(device, block_resources))
      reached.push_back(split_bytes(device, block_resources, percent));
    RC_ASSERT(reached == reachable);
  }
}

}  // namespace
}  // namespace lt
