#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "tuner/model/occupancy.hpp"
#include "tuner/plugin/exchange.hpp"

namespace lt::plugin {

// Why a launch looks poor.
enum class Flag : std::uint8_t { partial_warp, few_blocks, low_occupancy };
constexpr auto words_of(Flag) {
  return std::to_array<std::string_view>({"partial_warp", "few_blocks", "low_occupancy"});
}

struct Scanned {
  KernelTotal kernel;
  double share_percent = 0;            // of all kernels' time
  Shape shape;                         // the one that took longest, which the rest describes
  std::optional<Occupancy> occupancy;  // absent on an architecture that is not known here
  std::vector<Flag> flags;
};

// The longest first.
std::vector<Scanned> scan_of(const std::vector<Report>& reports);

}  // namespace lt::plugin
