#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lt {

// NVIDIA does not document the fatbin. The tests hold this against what nvcc writes.
struct FatbinEntry {
  std::uint16_t kind = 0;  // 1 is PTX, and 2 a cubin
  std::uint16_t version = 0;
  std::uint32_t header_bytes = 0;
  std::uint64_t padded_bytes = 0;
  std::uint32_t compressed_bytes = 0;
  std::uint32_t options_offset = 0;
  std::uint32_t code_version = 0;
  std::uint32_t arch = 0;
  std::uint64_t name_place = 0;
  std::uint64_t flags = 0;
  std::uint64_t reserved = 0;
  std::uint64_t uncompressed_bytes = 0;
};

// The PTX in an image that the driver is given to load, whose length it is not told: a fatbin, the runtime's wrapper of
// one, or text. Each is text, or a fatbin's entry with its header.
std::vector<std::string_view> ptx_entries_at(const void* image);

// The text of one of those.
std::string ptx_text_of(std::string_view entry);

}  // namespace lt
