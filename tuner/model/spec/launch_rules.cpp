#include "tuner/model/spec/launch_rules.hpp"

#include <algorithm>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr int first_arch_with_clusters = 90;

bool is_empty(const Dim3& shape) { return std::min({shape.x, shape.y, shape.z}) < 1; }
bool exceeds(const Dim3& shape, const Dim3& most) { return shape.x > most.x || shape.y > most.y || shape.z > most.z; }

// How many tiles cover a shape.
Dim3 tiles(const Dim3& shape, const Dim3& tile) {
  const auto cover = [](std::int64_t length, std::int64_t step) { return length / step + (length % step > 0 ? 1 : 0); };
  return {cover(shape.x, tile.x), cover(shape.y, tile.y), cover(shape.z, tile.z)};
}

Dim3 rounded_up(const Dim3& shape, const Dim3& step) {
  const Dim3 steps = tiles(shape, step);
  return {steps.x * step.x, steps.y * step.y, steps.z * step.z};
}

std::optional<int> carveout_of(const Launch& launch) {
  switch (launch.cache) {
    case Cache::shared: return 100;
    case Cache::equal: return 50;
    case Cache::l1: return 0;
    case Cache::none: break;
  }
  return launch.carveout;
}

std::optional<std::string> cluster_error(const Device& device, const Dim3& grid, const Dim3& cluster) {
  if (device.arch < first_arch_with_clusters) {
    return fmt::format("clusters need {} or later, not {}", arch_name(first_arch_with_clusters),
                       arch_name(device.arch));
  }
  if (is_empty(cluster)) return fmt::format("cluster {} is empty", to_string(cluster));
  if (constexpr std::int64_t most = 16; exceeds(cluster, {most, most, most}) || cluster.volume() > most)
    return fmt::format("cluster {} has more than {} blocks", to_string(cluster), most);
  if (rounded_up(grid, cluster) != grid) {
    return fmt::format("grid {} is no multiple of cluster {}", to_string(grid), to_string(cluster));
  }
  return std::nullopt;
}

std::optional<std::string> shared_memory_error(const Device& device, std::int64_t bytes) {
  if (bytes <= device.max_shared_bytes) return std::nullopt;
  return fmt::format("needs {} of shared memory, and a block can have {}",
                     counted(static_cast<std::uint64_t>(bytes), "byte"),
                     counted(static_cast<std::uint64_t>(device.max_shared_bytes), "byte"));
}

}  // namespace

Launch launch_of(const Problem& problem, const Config& config, const Resources& resources) {
  const LaunchRules& rules = problem.spec.launch;
  const Bindings scope = scope_of(problem, config);
  Launch launch{.grid = evaluate(rules.extent, scope),
                .block = config.block,
                .shared_bytes = rules.shared_bytes ? rules.shared_bytes->integer(scope) : 0,
                .cluster = resources.required_cluster,
                .cooperative = rules.cooperative,
                .carveout = config.carveout,
                .cache = config.cache};
  if (!rules.cluster.empty()) launch.cluster = evaluate(rules.cluster, scope);
  if (rules.counts_threads && !is_empty(launch.block)) {
    launch.grid = tiles(tiles(launch.grid, launch.block), resources.grid_unit.value_or(Dim3()));
    const bool has_cluster = launch.cluster && !is_empty(*launch.cluster);
    if (has_cluster && !exceeds(launch.grid, problem.device.max_grid))
      launch.grid = rounded_up(launch.grid, *launch.cluster);
  }
  return launch;
}

BlockResources block_resources_of(const Launch& launch, const Resources& resources) {
  return {.threads = static_cast<int>(launch.block.volume()),
          .registers = resources.registers,
          .shared_bytes = launch.shared_bytes + resources.static_shared_bytes,
          .barriers = resources.barriers,
          .carveout = carveout_of(launch)};
}

Usage usage_of(const Device& device, const Launch& launch, const Resources& resources) {
  return {resources.registers, resources.spill_bytes, resources.static_shared_bytes,
          occupancy(device, block_resources_of(launch, resources))};
}

std::optional<std::string> block_error(const Device& device, const Dim3& block) {
  if (is_empty(block)) return fmt::format("block {} is empty", to_string(block));
  if (exceeds(block, device.max_block)) {
    return fmt::format("block {} exceeds the device's {}", to_string(block), to_string(device.max_block));
  }
  if (block.volume() > device.max_threads_per_block) {
    return fmt::format("block {} has {} threads, and the device allows {}", to_string(block), block.volume(),
                       device.max_threads_per_block);
  }
  return std::nullopt;
}

std::optional<std::string> launch_error(const Device& device, const Launch& launch) {
  if (auto reason = block_error(device, launch.block)) return reason;
  if (is_empty(launch.grid)) return fmt::format("grid {} is empty", to_string(launch.grid));
  if (exceeds(launch.grid, device.max_grid)) {
    return fmt::format("grid {} exceeds the device's {}", to_string(launch.grid), to_string(device.max_grid));
  }
  if (launch.shared_bytes < 0) return fmt::format("shared_bytes is {}", launch.shared_bytes);
  if (auto reason = shared_memory_error(device, launch.shared_bytes)) return reason;
  return launch.cluster ? cluster_error(device, launch.grid, *launch.cluster) : std::nullopt;
}

std::optional<std::string> resource_error(const Device& device, const Launch& launch, const Resources& resources) {
  if (auto reason = launch_error(device, launch)) return reason;
  if (resources.required_block && resources.required_block != launch.block) {
    return fmt::format("the kernel requires block {}", to_string(*resources.required_block));
  }
  if (resources.required_cluster && resources.required_cluster != launch.cluster) {
    return fmt::format("the kernel requires cluster {}", to_string(*resources.required_cluster));
  }
  if (resources.max_threads && launch.block.volume() > *resources.max_threads) {
    return fmt::format("block {} exceeds the kernel's launch bound of {} threads", to_string(launch.block),
                       *resources.max_threads);
  }
  const BlockResources block_resources = block_resources_of(launch, resources);
  if (auto reason = shared_memory_error(device, block_resources.shared_bytes)) return reason;
  const int blocks_per_sm = occupancy(device, block_resources).blocks_per_sm;
  if (blocks_per_sm == 0) {
    return fmt::format("{} threads of {} registers do not fit an SM", block_resources.threads,
                       block_resources.registers);
  }
  if (const int resident = blocks_per_sm * device.sm_count; launch.cooperative && launch.grid.volume() > resident) {
    return fmt::format("a cooperative grid of {} blocks exceeds the {} that fit at once", launch.grid.volume(),
                       resident);
  }
  return std::nullopt;
}

}  // namespace lt
