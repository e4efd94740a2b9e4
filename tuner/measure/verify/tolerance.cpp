#include "tuner/measure/verify/tolerance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

namespace lt {
namespace {

// Wide enough for long sums in any order, and far below what a missed or repeated term makes of a short one.
double usual_rtol(Scalar scalar) {
  switch (scalar) {
    case Scalar::float64: return 1e-10;
    case Scalar::float32: return 1e-4;
    case Scalar::float16: return 4e-3;
    case Scalar::bfloat16: return 3e-2;
    case Scalar::float8_e4m3: return 0x1p-3;  // one step
    case Scalar::float8_e5m2: return 0x1p-2;
    default: return 0;
  }
}

// The relative gap between neighbouring floats, at its widest.
double epsilon_of(Scalar scalar) {
  if (is_float8(scalar)) return usual_rtol(scalar);
  return scalar == Scalar::float64   ? 0x1p-52
         : scalar == Scalar::float32 ? 0x1p-23
         : scalar == Scalar::float16 ? 0x1p-10
                                     : 0x1p-7;
}

// Sums are rounded to fp8 only at their end, so even one that cancels is off by little more than a step near zero.
double usual_atol(Scalar scalar, double rtol, double magnitude) {
  if (!is_float8(scalar) || rtol == 0) return rtol * magnitude;
  return std::max(rtol * magnitude / 16, scalar == Scalar::float8_e4m3 ? 0x1p-9 : 0x1p-16);
}

// The inverse of `key_of` in harness.cu.
long double number_of(harness::Bits key, Scalar scalar) {
  constexpr harness::Bits top_bit = 1ULL << 63;
  if (is_float(scalar)) return std::bit_cast<double>((key & top_bit) != 0 ? key ^ top_bit : ~key);
  return is_signed_integer(scalar) ? static_cast<long double>(static_cast<std::int64_t>(key ^ top_bit))
                                   : static_cast<long double>(key);
}

// A sum that cancels to nearly nothing still carries the rounding of its terms, so small numbers are judged by the size
// of the usual ones: the median, unless that is a marker such as 1e30 far above the rest. `counts` are by exponent.
double typical_magnitude(std::span<harness::Bits> counts, std::size_t least_exponent) {
  std::ranges::fill(counts.first(least_exponent), 0);
  counts.back() = 0;  // infinities and NaNs
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  if (counts.back() == 0) return 0;
  const auto bound_of_share = [&](harness::Bits parts) {
    const auto exponent = std::ranges::upper_bound(counts, counts.back() / parts) - counts.begin();
    return std::ldexp(1.0, static_cast<int>(exponent) - 1022);
  };
  return std::min(bound_of_share(2), 16 * bound_of_share(10));
}

// Integers that a kernel keeps among floats have the lowest sixteenth of the exponents. So do floats that fade to zero,
// but those also leave some in the rest of the lowest quarter. Gives the exponent above the integers, unless it has
// those.
std::optional<std::size_t> exponent_above_integers(std::span<const harness::Bits> counts, Scalar scalar) {
  if (bytes_of(scalar) < 4) return std::nullopt;
  const std::size_t exponents = scalar == Scalar::float32 ? 256 : harness::exponent_count;
  const std::size_t above = (harness::exponent_count - exponents) / 2 + exponents / 16;
  const bool fades = std::ranges::max(counts.subspan(above, 3 * exponents / 16)) > 0;
  return fades ? std::nullopt : std::optional(above);
}

}  // namespace

OutputArray describe_array(harness::Range range, harness::ExponentHistogram launch, Scalar scalar, bool is_pool,
                           const std::function<harness::ExponentHistogram(harness::Range)>& count_all) {
  auto& [left, changed] = launch.exponents;
  const harness::Range core{static_cast<long long>(~launch.inverse_first_changed),
                            static_cast<long long>(launch.end_of_changed)};
  if (core.end == 0) return {.range = range, .is_input = true};
  const auto above_integers = is_pool ? exponent_above_integers(changed, scalar) : std::nullopt;
  const auto at_most_that_of = [&](double magnitude, std::span<harness::Bits> counts) {
    const double other = typical_magnitude(counts, above_integers.value_or(1));
    return other > 0 ? std::min(other, magnitude) : magnitude;
  };
  // A mask changes some numbers to markers, and those that it leaves between them must not be judged by that size.
  harness::ExponentHistogram whole_core = count_all(core);
  const double magnitude =
      at_most_that_of(typical_magnitude(changed, above_integers.value_or(1)), whole_core.exponents[1]);
  // The margins may be neighbours, which a stray zero must not pass for. They may also be output that an earlier
  // launch or the rounding left as it was, so they are not held exactly.
  return {.range = range,
          .changed = core,
          .magnitude = magnitude,
          .margin_magnitude = at_most_that_of(magnitude, left),
          .holds_integers = above_integers.has_value()};
}

harness::Limits limits_for(const OutputArray& array, const Tolerance& tolerance, Scalar got, Scalar wanted) {
  const double usual = std::max(usual_rtol(got), usual_rtol(wanted));
  // A relative tolerance meant for a kernel's floats must not loosen its indices and counts, nor its inputs.
  const double rtol = usual == 0 || (array.is_input && got == wanted) ? 0 : tolerance.rtol.value_or(usual);
  const auto atol_at = [&](double magnitude) {
    const double atol = array.largest_update > 0 ? array.largest_update / 8 : usual_atol(wanted, rtol, magnitude);
    return tolerance.atol.value_or(std::max(atol, array.rounding));
  };
  return {.rtol = array.largest_update > 0 ? std::max(epsilon_of(got), epsilon_of(wanted)) : rtol,
          .atol = atol_at(array.magnitude),
          .core = array.changed,
          .margin_atol = atol_at(array.margin_magnitude),
          .holds_integers = array.holds_integers && got == wanted && !tolerance.atol};
}

std::optional<double> allowed_rounding(const OutputArray& array, Scalar scalar, double difference) {
  if (is_float8(scalar)) return std::nullopt;  // several of its steps would let anything pass
  return difference <= 10 * usual_rtol(scalar) * array.magnitude ? std::optional(8 * difference) : std::nullopt;
}

long double fold_of(Compare compare, const harness::BufferStats& stats, Scalar scalar) {
  if (compare != Compare::sum) return number_of(compare == Compare::min ? stats.least : stats.greatest, scalar);
  if (is_float(scalar)) return stats.sum;
  // Partial sums of 32 bits may wrap, and then agree only as their total would.
  if (scalar == Scalar::int32) return static_cast<std::int32_t>(stats.integer_sum);
  if (scalar == Scalar::uint32) return static_cast<std::uint32_t>(stats.integer_sum);
  return static_cast<long double>(static_cast<std::int64_t>(stats.integer_sum));
}

bool folds_agree(Compare compare, long double got, long double wanted, const harness::Limits& limits,
                 const Tolerance& tolerance, double terms_norm) {
  if (got == wanted || (std::isnan(got) && std::isnan(wanted))) return true;
  // Only the partial sums are rounded, and their errors mostly cancel. A share of the total would hide whole blocks.
  const bool is_usual_sum = compare == Compare::sum && !tolerance.rtol && !tolerance.atol;
  const long double limit =
      is_usual_sum ? std::max(limits.atol, limits.rtol * terms_norm) : limits.atol + limits.rtol * std::abs(wanted);
  return std::isfinite(got - wanted) && std::abs(got - wanted) <= limit;
}

}  // namespace lt
