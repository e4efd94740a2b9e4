#include "drivers/system/decompress.hpp"

#include <lz4.h>
#include <zstd.h>
#include <utility>

#include "drivers/system/error.hpp"

namespace lt {

std::string decompress_zstd(std::string_view data, std::size_t bytes) {
  std::string text(bytes, '\0');
  if (ZSTD_decompress(text.data(), bytes, data.data(), data.size()) != bytes) refuse({}, "the zstd data is damaged");
  return text;
}

std::string decompress_lz4_block(std::string_view data, std::size_t bytes) {
  std::string text(bytes, '\0');
  if (std::cmp_not_equal(
          LZ4_decompress_safe(data.data(), text.data(), static_cast<int>(data.size()), static_cast<int>(bytes)), bytes))
    refuse({}, "the LZ4 data is damaged");
  return text;
}

}  // namespace lt
