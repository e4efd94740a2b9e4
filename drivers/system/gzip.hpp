#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lt {

constexpr std::size_t most_gunzipped_bytes = std::size_t{1} << 30;

bool is_gzip(std::string_view bytes);

// Of a stream that was cut off, what came before the cut. Refuses a damaged one, and one that holds over `most_bytes`,
// before it takes their memory.
std::string gunzip(std::string_view bytes, const std::string& file, std::size_t most_bytes = most_gunzipped_bytes);

}  // namespace lt
