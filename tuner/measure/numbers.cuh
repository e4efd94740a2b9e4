// Loads, stores and converts the numbers of a view, whatever their type. It is a part of harness.cu.
#pragma once

#include "harness.cuh"

namespace lt::harness {

// As lt::Scalar.
enum Scalar {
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
  e4m3,
  e5m2
};

__device__ bool is_float(int scalar) { return scalar >= float16; }
__device__ bool is_float8(int scalar) { return scalar >= e4m3; }
__device__ bool is_signed(int scalar) {
  return scalar == int8 || scalar == int16 || scalar == int32 || scalar == int64;
}

__device__ int bytes_of(int scalar) {
  if (scalar <= uint8 || is_float8(scalar)) return 1;
  if (scalar == int32 || scalar == uint32 || scalar == float32) return 4;
  return scalar == int64 || scalar == uint64 || scalar == float64 ? 8 : 2;
}

__device__ Bits load(const View& view, long long index) {
  switch (bytes_of(view.scalar)) {
    case 1: return reinterpret_cast<const unsigned char*>(view.address)[index];
    case 2: return reinterpret_cast<const unsigned short*>(view.address)[index];
    case 4: return reinterpret_cast<const unsigned*>(view.address)[index];
    default: return reinterpret_cast<const Bits*>(view.address)[index];
  }
}

__device__ void store(const View& view, long long index, Bits bits) {
  switch (bytes_of(view.scalar)) {
    case 1: reinterpret_cast<unsigned char*>(view.address)[index] = bits; break;
    case 2: reinterpret_cast<unsigned short*>(view.address)[index] = bits; break;
    case 4: reinterpret_cast<unsigned*>(view.address)[index] = bits; break;
    default: reinterpret_cast<Bits*>(view.address)[index] = bits;
  }
}

// An integer's bits, with its sign extended.
__device__ Bits widened(Bits bits, int scalar) {
  const int spare = 64 - 8 * bytes_of(scalar);
  return is_signed(scalar) ? static_cast<long long>(bits << spare) >> spare : bits;
}

// The instructions for fp8 need sm_89.
__device__ float decode_float8(unsigned bits, int scalar) {
  const unsigned magnitude = bits & 0x7f;
  if (magnitude > (scalar == e4m3 ? 0x7e : 0x7c)) return __uint_as_float(0x7fc00000);
  // Moved to a float's fields, it lacks only the difference between the two biases.
  float number =
      scalar == e4m3 ? __uint_as_float(magnitude << 20) * 0x1p120F : __uint_as_float(magnitude << 21) * 0x1p112F;
  if (scalar == e5m2 && magnitude == 0x7c) number = __uint_as_float(0x7f800000);
  return bits & 0x80 ? -number : number;
}

// To the nearest finite number, with ties to even.
__device__ unsigned encode_float8(float number, int scalar) {
  const int fraction_bits = scalar == e4m3 ? 3 : 2;
  const int least_exponent = scalar == e4m3 ? -6 : -14;
  const float magnitude = fminf(fabsf(number), scalar == e4m3 ? 448 : 57344);
  const int exponent = max(ilogbf(magnitude), least_exponent);
  // The significand's leading bit adds to the exponent field, which covers subnormals and rounding up to a power of 2.
  const int significand = static_cast<int>(rintf(ldexpf(magnitude, fraction_bits - exponent)));
  return (number < 0 ? 0x80 : 0) | (((exponent - least_exponent) << fraction_bits) + significand);
}

__device__ double decode(Bits bits, int scalar) {
  if (scalar == float32) return __uint_as_float(bits);
  if (scalar == float64) return __longlong_as_double(bits);
  if (scalar == bfloat16) return __uint_as_float(bits << 16);
  if (is_float8(scalar)) return decode_float8(bits, scalar);
  if (scalar == float16) {
    float number;
    asm("cvt.f32.f16 %0, %1;" : "=f"(number) : "h"(static_cast<unsigned short>(bits)));
    return number;
  }
  return is_signed(scalar) ? static_cast<double>(static_cast<long long>(widened(bits, scalar)))
                           : static_cast<double>(bits);
}

__device__ Bits encode_float(double number, int scalar) {
  if (scalar == float64) return __double_as_longlong(number);
  const unsigned single = __float_as_uint(static_cast<float>(number));
  if (scalar == float32) return single;
  if (scalar == bfloat16) return (single + 0x7fff + (single >> 16 & 1)) >> 16;
  if (is_float8(scalar)) return encode_float8(static_cast<float>(number), scalar);
  unsigned short half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(static_cast<float>(number)));
  return half;
}

}  // namespace lt::harness
