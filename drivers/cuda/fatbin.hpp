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

// All the bytes of an image that the driver is given to load, whose length it is not told: a fatbin, a cubin, or text.
// Of the runtime's wrapper, they are its fatbin's.
std::string_view image_at(const void* image);
// Whether it is that wrapper, which lies in the program's own file, and so lasts until its code is unloaded.
bool is_fatbin_wrapper(const void* image);
// Each with its header. None for another image.
std::vector<std::string_view> fatbin_entries(std::string_view image);
// The PTX in an image. Each is text, or a fatbin's entry.
std::vector<std::string_view> ptx_entries_at(const void* image);

// The text of one of those.
std::string ptx_text_of(std::string_view entry);
// It is stored in plans, so it must never change.
std::string ptx_hash(std::string_view text);
// Of the code that the driver may take from an image for a kernel on that architecture: the `code_hash` in each of its
// best cubins, or if none fits, the hash of its PTX.
std::vector<std::string> kernel_hashes_in(std::string_view image, std::string_view symbol, int arch);

}  // namespace lt
