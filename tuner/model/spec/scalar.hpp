#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "drivers/system/error.hpp"
#include "tuner/expression/value.hpp"

namespace lt {

// The device code that fills and compares buffers relies on this order, and so do the hashes in journals.
enum class Scalar : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  float8_e4m3,
  float8_e5m2
};
constexpr Scalar last_scalar = Scalar::float8_e5m2;

// "float32"; "bool" for `boolean`.
std::string_view to_string(Scalar scalar);
std::size_t bytes_of(Scalar scalar);
bool is_float(Scalar scalar);
inline bool is_float8(Scalar scalar) { return scalar == Scalar::float8_e4m3 || scalar == Scalar::float8_e5m2; }
inline bool is_signed_integer(Scalar scalar) {
  return scalar == Scalar::int8 || scalar == Scalar::int16 || scalar == Scalar::int32 || scalar == Scalar::int64;
}

// A scalar, or one of CUDA's vectors of it.
struct NumberType {
  Scalar scalar = Scalar::float32;
  int lanes = 1;
  bool operator==(const NumberType&) const = default;
};

// Takes our names ("float32", "float32x4"), and C++'s as people and demanglers write them: "unsigned int", "size_t",
// "std::uint8_t", "half", "__nv_bfloat162", "float4", "double4_32a", "dim3", "cuFloatComplex".
std::optional<NumberType> parse_number_type(std::string_view name);
// "float32", "float32x4"
std::string to_string(const NumberType& type);

// The bytes of `value` as a `scalar`. Refuses text, a list, a fraction for an integer, and a number that does not fit.
// Floats round to the nearest, ties to even. `what` names the value in that error: "argument 3 'a'".
std::string encode_scalar(const Value& value, Scalar scalar, const Location& location, std::string_view what);

// The number in the low bytes of `bits`, with just the digits that tell it from its neighbours.
std::string scalar_text(std::uint64_t bits, Scalar scalar);

}  // namespace lt
