#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "drivers/system/wire.hpp"

// Plain values that describe a kernel launch.
namespace lt {

struct Dim3 {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  std::int64_t volume() const { return x * y * z; }
  std::int64_t operator[](std::size_t axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  auto operator<=>(const Dim3&) const = default;
};

// "256", "32×8", "8×8×4"
inline std::string to_string(const Dim3& shape) {
  if (shape.z != 1) return fmt::format("{}×{}×{}", shape.x, shape.y, shape.z);
  if (shape.y != 1) return fmt::format("{}×{}", shape.x, shape.y);
  return std::to_string(shape.x);
}

// In the order of CUfunc_cache.
enum class Cache : std::uint8_t { none, shared, l1, equal };
constexpr auto enum_names(Cache) { return std::to_array<std::string_view>({"none", "shared", "l1", "equal"}); }

struct Launch {
  Dim3 grid;
  Dim3 block;
  std::int64_t shared_bytes = 0;
  std::optional<Dim3> cluster;
  bool cooperative = false;
  std::optional<int> carveout;
  Cache cache = Cache::none;
};

// Where a buffer's address, or its texture, belongs inside an argument.
struct Pointer {
  std::size_t offset = 0;
  std::size_t buffer = 0;
  std::size_t skip_bytes = 0;  // it points so far into the buffer
};

// The value of one parameter or one symbol, with its pointers still to be filled in.
struct ArgumentBytes {
  std::string bytes;
  std::vector<Pointer> pointers;
};

// A variable of the module. It takes a value, or stands in for a buffer.
struct Constant {
  std::string symbol;
  ArgumentBytes value;
  std::optional<std::size_t> buffer;
};

LT_WIRE(Dim3, x, y, z)
LT_WIRE(Launch, grid, block, shared_bytes, cluster, cooperative, carveout, cache)
LT_WIRE(Pointer, offset, buffer, skip_bytes)
LT_WIRE(ArgumentBytes, bytes, pointers)
LT_WIRE(Constant, symbol, value, buffer)

}  // namespace lt
