#pragma once

#include <optional>
#include <vector>

#include "tuner/ptx/divergence.hpp"

namespace lt::ptx {

// In a kernel that is to be interleaved, this reads as the number of the copy.
inline constexpr std::string_view copy_register = "%lt_copy";

// How an integer differs among interleaved copies: each has the first's, plus its own number of steps.
struct Stride {
  std::uint64_t step = 0;
  int zero_bits = 0;  // so many of the lowest bits of the first's are known to be 0

  bool operator==(const Stride&) const = default;
};

// By name, while the copies run together. They may have parted in `regions`.
std::vector<std::optional<Stride>> strides_of(const Flow& flow, int copies, const std::vector<BranchRegion>& regions);

}  // namespace lt::ptx
