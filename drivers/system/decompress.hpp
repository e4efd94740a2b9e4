#pragma once

#include <string>
#include <string_view>

namespace lt {

// Each gives exactly `bytes`, and refuses data that is damaged or has another length.
std::string decompress_zstd(std::string_view data, std::size_t bytes);
std::string decompress_lz4_block(std::string_view data, std::size_t bytes);

}  // namespace lt
