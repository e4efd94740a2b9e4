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
struct BufferStats {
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
  // As in lt::OutputDifference.
  double difference_sum = 0;
  double outward_sum = 0;
  double squared_differences = 0;
  Bits unequal = 0;
  double unequal_magnitudes = 0;
  double all_magnitudes = 0;
};

// Indices from `first` up to, but without, `end`.
struct Range {
  long long first = 0;
  long long end = 0;
};

// How closely a range of numbers must match.
struct Limits {
  double rtol = 0;
  double atol = 0;
  Range core;  // outside it, `margin_atol` takes the place of `atol`
  double margin_atol = 0;
  bool holds_integers = false;  // floats whose bits are those of a small integer must keep them
};

struct GateFlags {
  int open = 0;
  int gave_up = 0;
};

constexpr int exponent_count = 2048;

// What a launch did to a range of floats. All zeros to begin with.
struct ExponentHistogram {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): NVRTC has no std::array
  Bits exponents[2][exponent_count];  // how many that it left, and that it changed, have each exponent of a double
  Bits inverse_first_changed;         // with its bits flipped
  Bits end_of_changed;
};

}  // namespace lt::harness
