#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/model/spec/scalar.hpp"

namespace lt {

// A view of an array in NumPy's .npy format.
struct NpyArray {
  Scalar scalar = Scalar::float32;  // complex numbers count as pairs: a last dimension of 2
  std::vector<std::int64_t> shape;
  std::string_view data;  // little-endian, in C order

  std::int64_t count() const;  // of scalars
};

// Refuses what a kernel cannot take as it is, and says how to save it instead. `file` names it in errors.
NpyArray parse_npy(std::string_view bytes, const std::string& file);

// NumPy has no bfloat16 and no fp8, so those are saved as their bits.
inline Scalar npy_scalar(Scalar scalar) {
  return scalar == Scalar::bfloat16 ? Scalar::uint16 : is_float8(scalar) ? Scalar::uint8 : scalar;
}

std::string to_npy(const NpyArray& array);

}  // namespace lt
