#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tuner/source/syntax/tokens.hpp"

// What device code can have of the libraries under NVRTC, and what is the host's alone.
namespace lt::cxx {

// Where a name of namespace std comes from.
struct StdPart {
  enum class Kind : std::uint8_t {
    built_in,
    function,  // NVRTC has it, but outside std
    stand_in,
    libcudacxx,  // takes a second to read
    opaque,      // has the right size, and can do nothing
  };
  Kind kind = Kind::built_in;
  std::string_view header;
};
std::optional<StdPart> std_part(std::string_view name);

// For a function of <cmath>, how many of its arguments may be integers that it takes as doubles.
std::size_t promoted_arguments(std::string_view name);

// The toolkit's header for a type that host libraries' headers bring with them, such as `half`.
std::optional<std::string_view> header_of_type(std::string_view name);

// A macro or a type of basics.cuh.
bool is_basic(std::string_view name);
// Such as float4, uint32_t, sqrtf and INT_MAX.
bool is_built_in(std::string_view name);
bool is_device_namespace(std::string_view name);
// Such as cudaMalloc, cublasHandle_t, FILE and cout.
bool is_host_name(std::string_view name);
// Such as NDEBUG, which is meant for headers that are not the user's.
bool configures_headers(std::string_view macro);

// Whether device code that mentions `names` can do without a header that is not the user's.
bool is_needless_header(std::string_view header, const Names& names);

}  // namespace lt::cxx
