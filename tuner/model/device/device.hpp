#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "drivers/cuda/launch.hpp"

namespace lt {

// A GPU and its limits.
struct Device {
  std::string name;
  int arch = 0;  // 90 for sm_90
  int sm_count = 0;
  int warp_size = 0;
  int max_threads_per_block = 0;
  int max_threads_per_sm = 0;
  int max_blocks_per_sm = 0;
  Dim3 max_block;
  Dim3 max_grid;
  int registers_per_sm = 0;
  int registers_per_block = 0;
  int shared_bytes_per_sm = 0;
  int max_shared_bytes = 0;       // for a block that opts in
  int plain_shared_bytes = 0;     // for a block that does not
  int reserved_shared_bytes = 0;  // what the system takes for each block
  std::int64_t l2_bytes = 0;
  std::int64_t memory_bytes = 0;

  bool operator==(const Device&) const = default;
};

// "sm_90"
std::string arch_name(int arch);

// Takes "sm_90", "sm_90a", "compute_90", "90" and "9.0".
int parse_arch(std::string_view text);

// A typical GPU of an architecture, for work without one. It is named after the architecture.
Device typical_device(int arch);
// For a GPU that exists. One that is newer than the table gets the limits of the last before it.
Device nearest_typical_device(int arch);

}  // namespace lt
