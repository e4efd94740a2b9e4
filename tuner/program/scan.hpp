#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "tuner/model/device/occupancy.hpp"
#include "tuner/plugin/messages/messages.hpp"

namespace lt::plugin {

const LaunchShape& main_shape(const KernelTotal& kernel);

// One for each kernel and kind of GPU, the longest first.
std::vector<KernelTotal> kernels_of(const std::vector<Report>& reports);

// Why a launch looks poor.
enum class Flag : std::uint8_t { partial_warp, few_blocks, low_occupancy };
constexpr auto enum_names(Flag) {
  return std::to_array<std::string_view>({"partial_warp", "few_blocks", "low_occupancy"});
}

struct Scanned {
  KernelTotal kernel;
  double share_percent = 0;            // of all kernels' time
  LaunchShape shape;                   // the one that took longest, which the rest describes
  std::optional<Occupancy> occupancy;  // absent on an architecture that is not known here
  std::vector<Flag> flags;
};

// The longest first.
std::vector<Scanned> scan_of(const std::vector<Report>& reports);

}  // namespace lt::plugin
