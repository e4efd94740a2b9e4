// What the harness's kernels and the host both see. It includes nothing, so that NVRTC takes it as it is.
#pragma once

namespace lt::harness {

using Bits = unsigned long long;

// `count` numbers in device memory. `scalar` is an lt::Scalar.
struct View {
  Bits address;
  long long count;
  int scalar;
};

// What the kernels have found out about one buffer.
struct Findings {
  Bits checksum = 0;
  Bits first_overrun = ~0ULL;  // an index into the guard after the buffer, or into the one before it plus its length
  Bits first_mismatch = ~0ULL;
  Bits mismatches = 0;
  Bits non_finite = 0;
  Bits integer_sum = 0;
  Bits least = ~0ULL;  // as keys that sort the way their numbers do
  Bits greatest = 0;
  double sum = 0;
  double sum_of_squares = 0;
  double largest_difference = 0;
};

struct GateFlags {
  int open = 0;
  int gave_up = 0;
};

constexpr int exponent_count = 2048;

}  // namespace lt::harness
