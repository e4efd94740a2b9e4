#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "drivers/cuda/elf.hpp"

namespace lt {

// What the .nv.info sections of a cubin say about its functions. NVIDIA does not document them; the tests hold each
// against the report of ptxas.
enum class InfoKey : std::uint8_t {
  max_threads = 0x05,
  parameter_bank = 0x0a,
  external_symbols = 0x0f,
  required_block = 0x10,
  frame_bytes = 0x11,
  stack_bytes = 0x12,
  parameter = 0x17,
  max_registers = 0x1b,
  warp_collectives = 0x28,
  registers = 0x2f,
  toolkit_version = 0x37,
  required_cluster = 0x3d,
  large_parameter = 0x45,
  barriers = 0x4c,
  blocks_are_clusters = 0x5b,
};

struct InfoRecord {
  InfoKey key;
  std::string_view value;

  std::uint16_t half(std::size_t index) const { return record_at<std::uint16_t>(value, 2 * index); }
  std::uint32_t word(std::size_t index) const { return record_at<std::uint32_t>(value, 4 * index); }
};

std::vector<InfoRecord> info_records(const ElfSection& section);

// The records of the function whose code is in `code`.
std::vector<InfoRecord> info_records_of(const Elf& elf, const ElfSection& code);

}  // namespace lt
