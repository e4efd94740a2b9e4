#include "tuner/program/scan.hpp"

#include <algorithm>
#include <map>

#include "tuner/plugin/messages/kernels.hpp"

namespace lt::plugin {
namespace {

std::optional<Occupancy> occupancy_of(const LaunchShape& shape, int arch) {
  try {
    return occupancy(typical_device(arch), {.threads = static_cast<int>(shape.block.volume()),
                                            .registers = shape.registers,
                                            .shared_bytes = shape.shared_bytes,
                                            .carveout = shape.carveout});
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Flag> flags_of(const Scanned& scanned) {
  constexpr int warp_size = 32;
  std::vector<Flag> flags;
  if (scanned.shape.block.volume() % warp_size != 0) flags.push_back(Flag::partial_warp);
  if (scanned.shape.grid.volume() < scanned.kernel.gpu.sm_count) flags.push_back(Flag::few_blocks);
  // Where the number of blocks is the limit, larger blocks would cost nothing.
  const std::optional<Occupancy>& fill = scanned.occupancy;
  if (fill && (fill->percent < 50 || fill->limiter == Limiter::blocks)) flags.push_back(Flag::low_occupancy);
  return flags;
}

}  // namespace

const LaunchShape& main_shape(const KernelTotal& kernel) {
  return *std::ranges::max_element(kernel.shapes, {}, &LaunchShape::time_ns);
}

std::vector<KernelTotal> kernels_of(const std::vector<Report>& reports) {
  std::map<std::pair<std::string, cuda::TracedGpu>, std::size_t> places;
  std::vector<KernelTotal> kernels;
  for (const Report& report : reports) {
    for (const KernelTotal& kernel : report.kernels) {
      const auto [place, is_new] = places.try_emplace({kernel.symbol, kernel.gpu}, kernels.size());
      if (is_new) kernels.push_back({kernel.symbol, kernel.gpu});
      add(kernels[place->second], kernel);
    }
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelTotal::time_ns);
  return kernels;
}

std::vector<Scanned> scan_of(const std::vector<Report>& reports) {
  const std::vector<KernelTotal> kernels = kernels_of(reports);
  std::uint64_t all_ns = 0;
  for (const KernelTotal& kernel : kernels) all_ns += kernel.time_ns;
  std::vector<Scanned> scan;
  for (const KernelTotal& kernel : kernels) {
    Scanned& scanned = scan.emplace_back(Scanned{.kernel = kernel, .shape = main_shape(kernel)});
    // A process that is killed may not have delivered the record of its GPU.
    if (kernel.gpu.name.empty()) scanned.kernel.gpu.name = "an unknown GPU";
    if (all_ns > 0) scanned.share_percent = 100 * static_cast<double>(kernel.time_ns) / static_cast<double>(all_ns);
    scanned.occupancy = occupancy_of(scanned.shape, kernel.gpu.arch);
    scanned.flags = flags_of(scanned);
  }
  return scan;
}

}  // namespace lt::plugin
