#pragma once

#include <cstdint>
#include <cstring>

#include "drivers/system/enum_names.hpp"
#include "drivers/system/wire.hpp"

namespace lt {

enum class GuardKind : std::uint8_t { equal, read_only, written, pointer, multiple, aligned };
constexpr auto enum_names(GuardKind) {
  return std::to_array<std::string_view>({"equal", "read_only", "written", "pointer", "multiple", "aligned"});
}

// What rewritten code assumes about some bytes of an argument. They are `equal` to `bits`, an integer that is a
// `multiple` of it, or a pointer that is `aligned` to it. The other kinds are pointers into a buffer. No `read_only`
// buffer may overlap a `written` one, and any other `pointer` may go anywhere.
struct Guard {
  GuardKind kind = GuardKind::equal;
  std::size_t argument = 0;
  std::size_t offset = 0;
  std::size_t bytes = 0;   // of the value, or of the buffer
  std::uint64_t bits = 0;  // or how many bytes of the buffer lie before the pointer

  bool is_of_buffer() const {
    return kind == GuardKind::read_only || kind == GuardKind::written || kind == GuardKind::pointer;
  }
};

LT_WIRE(Guard, kind, argument, offset, bytes, bits)

// Whether those bytes of the argument are what a guard that is not of a buffer assumes.
inline bool value_fits(const Guard& guard, const void* argument) {
  std::uint64_t value = 0;
  std::memcpy(&value, static_cast<const char*>(argument) + guard.offset, guard.bytes);
  return guard.kind == GuardKind::equal ? value == guard.bits : (value & (guard.bits - 1)) == 0;
}

}  // namespace lt
