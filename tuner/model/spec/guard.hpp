#pragma once

#include <cstdint>
#include <vector>

#include "drivers/cuda/launch.hpp"
#include "drivers/system/enum_names.hpp"

namespace lt {

enum class GuardKind : std::uint8_t { equal, read_only, written, pointer };
constexpr auto enum_names(GuardKind) {
  return std::to_array<std::string_view>({"equal", "read_only", "written", "pointer"});
}

// What rewritten code assumes about some bytes of an argument. They are `equal` to `bits`, or they are a pointer into a
// buffer. No `read_only` buffer may overlap a `written` one. Any other `pointer` may go anywhere.
struct Guard {
  GuardKind kind = GuardKind::equal;
  std::size_t argument = 0;
  std::size_t offset = 0;
  std::size_t bytes = 0;   // of the value, or of the buffer
  std::uint64_t bits = 0;  // the value, or how many bytes of the buffer lie before the pointer
};

// What is true of one launch, for rewrites to assume.
struct Assumptions {
  Dim3 grid;
  std::vector<Guard> guards;
};

LT_WIRE(Guard, kind, argument, offset, bytes, bits)

}  // namespace lt
