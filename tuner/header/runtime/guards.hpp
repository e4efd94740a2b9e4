#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// What rewritten code assumes about its arguments.
namespace launchtune_runtime {
// NOLINTBEGIN(modernize-use-*): C++17, in users' builds

enum class GuardKind : std::uint8_t { equal, read_only, written, pointer, multiple, aligned };

// Some bytes of an argument are `equal` to `bits`, or a `multiple` of it, as an `aligned` pointer is. Or they point
// `bits` bytes into a buffer of so many `bytes`.
struct Guard {
  GuardKind kind;
  std::size_t argument;
  std::size_t offset;
  std::size_t bytes;
  std::uint64_t bits;

  std::uint64_t read(void* const* arguments, std::size_t count) const {
    std::uint64_t value = 0;
    std::memcpy(&value, static_cast<const char*>(arguments[argument]) + offset, count);
    return value;
  }
  std::uint64_t buffer_start(void* const* arguments) const { return read(arguments, sizeof(void*)) - bits; }
};

inline bool guards_hold(const Guard* first, const Guard* end, void* const* arguments) {
  for (const Guard* guard = first; guard != end; ++guard) {
    if (guard->kind == GuardKind::equal && guard->read(arguments, guard->bytes) != guard->bits) return false;
    const bool is_of_multiple = guard->kind == GuardKind::multiple || guard->kind == GuardKind::aligned;
    if (is_of_multiple && (guard->read(arguments, guard->bytes) & (guard->bits - 1)) != 0) return false;
    if (guard->kind != GuardKind::read_only) continue;
    const std::uint64_t start = guard->buffer_start(arguments);
    for (const Guard* other = first; other != end; ++other) {
      if (other->kind != GuardKind::written) continue;
      const std::uint64_t other_start = other->buffer_start(arguments);
      if (start < other_start + other->bytes && other_start < start + guard->bytes) return false;
    }
  }
  return true;
}

// NOLINTEND(modernize-use-*)
}  // namespace launchtune_runtime
