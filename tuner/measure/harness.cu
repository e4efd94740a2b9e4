// Fills, checks and compares buffers where they lie, and keeps the host out of the timings.
#include "harness.cuh"
#include "numbers.cuh"

using namespace lt::harness;

namespace {

// As lt::Fill.
enum Fill { random_fill, zeros, iota, constant };

constexpr Bits top_bit = 1ULL << 63;

__device__ long long first_index() { return blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x; }
__device__ long long stride() { return gridDim.x * static_cast<long long>(blockDim.x); }

// Keys compare as their numbers do. Every NaN is the greatest.
__device__ Bits key_of(Bits bits, int scalar) {
  if (!is_float(scalar)) return is_signed(scalar) ? widened(bits, scalar) ^ top_bit : bits;
  const double number = decode(bits, scalar);
  if (isnan(number)) return ~0ULL;
  const Bits wide = __double_as_longlong(number);
  return wide & top_bit ? ~wide : wide | top_bit;
}

// The output function of SplitMix64.
__device__ Bits scramble(Bits bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
  return bits ^ bits >> 31;
}

__device__ Bits noise(Bits seed, long long index) { return scramble(seed + (index + 1) * 0x9e3779b97f4a7c15ULL); }

// Rounding to a narrow type can leave the range, and such a number is drawn again.
__device__ Bits random_float(Bits draw, double low, double high, int scalar) {
  for (int attempt = 0; attempt < 16; ++attempt, draw = scramble(draw)) {
    const double share = static_cast<double>(draw >> 11) * 0x1p-53;
    const Bits bits = encode_float(low * (1 - share) + high * share, scalar);
    const double rounded = decode(bits, scalar);
    if (rounded >= low && rounded < high) return bits;
  }
  return encode_float(low, scalar);
}

template <class Number, class Combine>
__device__ Number across_warp(Number number, Combine combine) {
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) number = combine(number, __shfl_xor_sync(~0U, number, lanes));
  return number;
}

template <class Number>
__device__ void add_to(Number* total, Number part) {
  part = across_warp(part, [](Number a, Number b) { return a + b; });
  if (threadIdx.x % warpSize == 0 && part != 0) atomicAdd(total, part);
}

__device__ void lower_to(Bits* least, Bits key) {
  key = across_warp(key, [](Bits a, Bits b) { return min(a, b); });
  if (threadIdx.x % warpSize == 0 && key != ~0ULL) atomicMin(least, key);
}

__device__ void raise_to(Bits* greatest, Bits key) {
  key = across_warp(key, [](Bits a, Bits b) { return max(a, b); });
  if (threadIdx.x % warpSize == 0 && key != 0) atomicMax(greatest, key);
}

__device__ double infinity() { return __longlong_as_double(0x7ffULL << 52); }

// Infinite where a number stands against a NaN or an infinity, or two infinities differ.
__device__ double difference(Bits a, int a_scalar, Bits b, int b_scalar) {
  if (!is_float(a_scalar) && !is_float(b_scalar) && is_signed(a_scalar) == is_signed(b_scalar)) {
    const Bits p = key_of(a, a_scalar);
    const Bits q = key_of(b, b_scalar);
    return static_cast<double>(max(p, q) - min(p, q));
  }
  const double p = decode(a, a_scalar);
  const double q = decode(b, b_scalar);
  if (p == q || (isnan(p) && isnan(q))) return 0;
  return isfinite(p) && isfinite(q) ? fabs(p - q) : infinity();
}

// Changes the last bits of a float by a few units in the last place, unless it would leave its range. The last bit
// of fp8 is worth far more than any rounding of the sums that it goes into, so that stays.
__device__ Bits jittered(Bits bits, Bits draw, double low, double high, int scalar) {
  if (is_float8(scalar)) return bits;
  const Bits changed = bits ^ (draw & (scalar == float64 ? 0xfff : scalar == float32 ? 0x1f : 1));
  const double number = decode(changed, scalar);
  return number >= low && number < high ? changed : bits;
}

__device__ Bits now_ns() {
  Bits time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// Read as a float, an index or a count is next to nothing, and a small negative one is a NaN.
__device__ bool looks_like_an_integer(Bits bits, int scalar) {
  const long long number = widened(bits, scalar == float32 ? int32 : int64);
  return number != 0 && number > -(1LL << 22) && number < 1LL << (8 * bytes_of(scalar) - 5);
}

}  // namespace

extern "C" {

__global__ void fill(View view, int kind, Bits low, Bits high, Bits seed, bool jitter) {
  for (long long i = first_index(); i < view.count; i += stride()) {
    Bits bits = kind == constant ? low : 0;
    if (kind == iota) bits = is_float(view.scalar) ? encode_float(i, view.scalar) : view.scalar == boolean ? i % 2 : i;
    if (kind == random_fill && is_float(view.scalar)) {
      const double least = __longlong_as_double(low);
      const double bound = __longlong_as_double(high);
      bits = random_float(noise(seed, i), least, bound, view.scalar);
      if (jitter) bits = jittered(bits, noise(~seed, i), least, bound, view.scalar);
    } else if (kind == random_fill) {
      bits = low + __umul64hi(noise(seed, i), high);
    }
    store(view, i, bits);
  }
}

__global__ void store_pointers(char* first, long long count, long long every_bytes, Bits target,
                               long long stride_bytes) {
  for (long long i = first_index(); i < count; i += stride())
    *reinterpret_cast<Bits*>(first + i * every_bytes) = target + i * stride_bytes;
}

__global__ void checksum_bytes(const unsigned char* bytes, long long count, BufferStats* stats) {
  Bits sum = 0;
  for (long long i = first_index(); i < count; i += stride()) sum += noise(bytes[i], i);
  add_to(&stats->checksum, sum);
}

__global__ void checksum(const ulonglong2* pairs, long long count, BufferStats* stats) {
  Bits sum = 0;
  for (long long i = first_index(); i < count; i += stride()) {
    const ulonglong2 pair = pairs[i];
    sum += scramble(noise(pair.x, i) + pair.y);
  }
  add_to(&stats->checksum, sum);
}

__global__ void check_guard(View guard, Bits pattern, long long first, BufferStats* stats) {
  for (long long i = first_index(); i < guard.count; i += stride()) {
    if (load(guard, i) != pattern) atomicMin(&stats->first_overrun, static_cast<Bits>(first + i));
  }
}

__global__ void compare(View actual, View expected, Range range, Limits limits, BufferStats* stats) {
  Bits first = ~0ULL;
  Bits mismatches = 0;
  double largest = 0;
  for (long long i = range.first + first_index(); i < range.end; i += stride()) {
    const Bits got = load(actual, i);
    const Bits wanted = load(expected, i);
    if (got == wanted && actual.scalar == expected.scalar) continue;
    const bool is_integer = limits.holds_integers && (looks_like_an_integer(got, actual.scalar) ||
                                                      looks_like_an_integer(wanted, expected.scalar));
    const double gap = is_integer ? infinity() : difference(got, actual.scalar, wanted, expected.scalar);
    largest = max(largest, gap);
    const double atol = i >= limits.core.first && i < limits.core.end ? limits.atol : limits.margin_atol;
    if (gap == 0 || (isfinite(gap) && gap <= atol + limits.rtol * fabs(decode(wanted, expected.scalar)))) continue;
    first = min(first, static_cast<Bits>(i));
    ++mismatches;
  }
  lower_to(&stats->first_mismatch, first);
  add_to(&stats->mismatches, mismatches);
  // Doubles that are not negative sort as their bits do.
  raise_to(reinterpret_cast<Bits*>(&stats->largest_difference), __double_as_longlong(largest));
}

// Rounding errs both ways, and a dropped term one way. These sums tell the two apart.
__global__ void sum_differences(View actual, View expected, Range range, BufferStats* stats) {
  BufferStats own;
  for (long long i = range.first + first_index(); i < range.end; i += stride()) {
    const double wanted = decode(load(expected, i), expected.scalar);
    const double gap = decode(load(actual, i), actual.scalar) - wanted;
    if (!isfinite(gap)) continue;
    own.all_magnitudes += fabs(wanted);
    if (gap == 0) continue;
    own.difference_sum += gap;
    own.outward_sum += wanted < 0 ? -gap : gap;
    own.squared_differences += gap * gap;
    own.unequal_magnitudes += fabs(wanted);
    ++own.unequal;
  }
  add_to(&stats->all_magnitudes, own.all_magnitudes);
  add_to(&stats->difference_sum, own.difference_sum);
  add_to(&stats->outward_sum, own.outward_sum);
  add_to(&stats->squared_differences, own.squared_differences);
  add_to(&stats->unequal_magnitudes, own.unequal_magnitudes);
  add_to(&stats->unequal, own.unequal);
}

__global__ void fold(View view, BufferStats* stats) {
  BufferStats own;
  for (long long i = first_index(); i < view.count; i += stride()) {
    const Bits bits = load(view, i);
    const double number = decode(bits, view.scalar);
    own.non_finite += !isfinite(number);
    own.integer_sum += widened(bits, view.scalar);
    own.sum += number;
    own.sum_of_squares += number * number;
    // A NaN must show in the least too.
    own.least = min(own.least, isnan(number) ? 0 : key_of(bits, view.scalar));
    own.greatest = max(own.greatest, key_of(bits, view.scalar));
  }
  add_to(&stats->non_finite, own.non_finite);
  add_to(&stats->integer_sum, own.integer_sum);
  add_to(&stats->sum, own.sum);
  add_to(&stats->sum_of_squares, own.sum_of_squares);
  lower_to(&stats->least, own.least);
  raise_to(&stats->greatest, own.greatest);
}

__global__ void count_exponents(View before, View after, Range range, ExponentHistogram* histogram) {
  __shared__ unsigned counts[2][exponent_count];
  for (int k = threadIdx.x; k < exponent_count; k += blockDim.x) counts[0][k] = counts[1][k] = 0;
  __syncthreads();
  Bits inverse_first = 0;
  Bits end = 0;
  for (long long i = range.first + first_index(); i < range.end; i += stride()) {
    const Bits bits = load(after, i);
    const bool changed = i >= before.count || bits != load(before, i);
    atomicAdd(&counts[changed][__double_as_longlong(decode(bits, after.scalar)) >> 52 & 0x7ff], 1);
    if (!changed) continue;
    inverse_first = max(inverse_first, ~static_cast<Bits>(i));
    end = i + 1;
  }
  raise_to(&histogram->inverse_first_changed, inverse_first);
  raise_to(&histogram->end_of_changed, end);
  __syncthreads();
  for (int changed = 0; changed < 2; ++changed) {
    for (int k = threadIdx.x; k < exponent_count; k += blockDim.x) {
      if (counts[changed][k] > 0) atomicAdd(&histogram->exponents[changed][k], static_cast<Bits>(counts[changed][k]));
    }
  }
}

// One step of a bitonic sort in which every comparison points the same way, so that it takes any length.
__global__ void sort_step(View view, long long partner_mask) {
  for (long long i = first_index(); i < view.count; i += stride()) {
    const long long partner = i ^ partner_mask;
    if (partner < i || partner >= view.count) continue;
    const Bits a = load(view, i);
    const Bits b = load(view, partner);
    if (key_of(a, view.scalar) <= key_of(b, view.scalar)) continue;
    store(view, i, b);
    store(view, partner, a);
  }
}

// Reading leaves L2 full of clean lines. Writing would leave dirty ones, for the timed kernel to write back.
__global__ void evict(uint4* zeroed, long long count) {
  unsigned seen = 0;
  for (long long i = first_index(); i < count; i += stride()) {
    const uint4 line = zeroed[i];
    seen |= line.x | line.y | line.z | line.w;
  }
  if (seen != 0) zeroed->x = 0;
}

// Holds the stream until the host has queued all that is to be timed. It gives up where a launch waits for the GPU.
__global__ void gate(volatile GateFlags* flags, Bits timeout_ns) {
  if (threadIdx.x > 0) return;
  for (const Bits start = now_ns(); !flags->open;) {
    if (now_ns() - start > timeout_ns) {
      flags->gave_up = 1;
      return;
    }
  }
}

// By cycles, since the global timer may tick as slowly as events do.
__global__ void delay(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

}  // extern "C"

#include "disturbances.cuh"
