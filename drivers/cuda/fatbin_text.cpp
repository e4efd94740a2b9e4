// Apart from fatbin.cpp, so that the plugin needs no library to decompress.

#include "drivers/cuda/elf.hpp"
#include "drivers/cuda/fatbin.hpp"
#include "drivers/system/decompress.hpp"
#include "drivers/system/error.hpp"

namespace lt {

std::string ptx_text_of(std::string_view entry) {
  constexpr std::uint64_t lz4_flag = 0x2000;
  constexpr std::uint64_t zstd_flag = 0x8000;
  constexpr std::uint64_t most_bytes = 1 << 30;
  if (!entry.starts_with('\1')) return std::string(entry);
  const auto header = record_at<FatbinEntry>(entry, 0);
  if (header.uncompressed_bytes > most_bytes) refuse({}, "a fatbin's PTX has over 1 GiB");
  const bool is_compressed = (header.flags & (lz4_flag | zstd_flag)) != 0;
  const std::string_view data =
      checked_slice(entry, header.header_bytes, is_compressed ? header.compressed_bytes : header.padded_bytes);
  const std::string text = !is_compressed ? std::string(data)
                                          : ((header.flags & zstd_flag) != 0 ? decompress_zstd : decompress_lz4_block)(
                                                data, header.uncompressed_bytes);
  return text.substr(0, text.find('\0'));
}

}  // namespace lt
