#include "tuner/measure/expectation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "tuner/model/text.hpp"

namespace lt {
namespace {

// Wide enough for long sums in any order, and far below what a missed or repeated term makes of a short one.
double usual_rtol(Scalar scalar) {
  switch (scalar) {
    case Scalar::float64: return 1e-10;
    case Scalar::float32: return 1e-4;
    case Scalar::float16: return 4e-3;
    case Scalar::bfloat16: return 3e-2;
    default: return 0;
  }
}

// The relative gap between neighbouring floats, at its widest.
double epsilon_of(Scalar scalar) {
  return scalar == Scalar::float64   ? 0x1p-52
         : scalar == Scalar::float32 ? 0x1p-23
         : scalar == Scalar::float16 ? 0x1p-10
                                     : 0x1p-7;
}

// The inverse of `key_of` in harness.cu.
long double number_of(harness::Bits key, Scalar scalar) {
  constexpr harness::Bits top_bit = 1ULL << 63;
  if (is_float(scalar)) return std::bit_cast<double>((key & top_bit) != 0 ? key ^ top_bit : ~key);
  return is_signed_integer(scalar) ? static_cast<long double>(static_cast<std::int64_t>(key ^ top_bit))
                                   : static_cast<long double>(key);
}

std::string roughly(const std::string& number) { return fmt::format("{:.3g}", std::strtod(number.c_str(), nullptr)); }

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

Expectation::Expectation(DeviceBuffer& output, const std::set<std::size_t>& starts, const Tolerance& tolerance,
                         Harness& harness)
    : harness_(harness),
      compare_(output.buffer().compare),
      tolerance_(tolerance),
      is_pool_(starts.upper_bound(0) != starts.end()) {
  const Buffer& buffer = output.buffer();
  if (buffer.expected.empty()) {
    memory_ = cuda::Memory(buffer.bytes());
    harness.stream().copy(memory_.span().address, span_of(output.view()));
  } else {
    memory_ = upload_npy(buffer.expected, harness.stream());
  }
  wanted_ = view_of(memory_.span(), buffer.scalar);
  output.keep_copy();
  output.restore();
  find_arrays(output.view(), starts);
  if (compare_ == Compare::sorted) harness.sort(wanted_);
  harness.clear(1);
  harness.fold(wanted_, 0);
  folded_ = harness.findings().front();
  if (compare_ == Compare::sum) arrays_.front().magnitude = std::sqrt(folded_.sum_of_squares);
}

void Expectation::find_arrays(const View& original, const std::set<std::size_t>& starts) {
  const harness::Range all{0, wanted_.count};
  const Scalar scalar = scalar_of(wanted_);
  if (!is_float(scalar)) return arrays_.push_back({all, all});
  if (compare_ == Compare::each) {
    std::set<long long> ends{all.end};
    for (const std::size_t start : starts)
      ends.insert(std::min(static_cast<long long>(start / bytes_of(scalar)), all.end));
    ends.erase(0);
    for (long long first = 0; const long long end : ends)
      arrays_.push_back(survey(original, {std::exchange(first, end), end}));
  } else {
    arrays_ = {survey(original, all)};
    arrays_.front().changed = all;  // its numbers have no places
  }
  // A file may expect the very data that the buffer starts with. Then all of it counts as written.
  if (std::ranges::all_of(arrays_, &Array::is_input)) arrays_ = {survey({}, all)};
}

Expectation::Array Expectation::survey(const View& original, harness::Range range) const {
  harness::Census census = harness_.take_census(original, wanted_, range);
  auto& [left, changed] = census.exponents;
  const harness::Range core{static_cast<long long>(~census.inverse_first_changed),
                            static_cast<long long>(census.end_of_changed)};
  if (core.end == 0) return {.range = range, .is_input = true};

  const auto above_integers = is_pool_ ? exponent_above_integers(changed, scalar_of(wanted_)) : std::nullopt;
  const auto at_most_that_of = [&](double magnitude, std::span<harness::Bits> counts) {
    const double other = typical_magnitude(counts, above_integers.value_or(1));
    return other > 0 ? std::min(other, magnitude) : magnitude;
  };
  // A mask changes some numbers to markers, and those that it leaves between them must not be judged by that size.
  harness::Census whole_core = harness_.take_census({}, wanted_, core);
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

harness::Limits Expectation::limits_for(const Array& array, Scalar scalar) const {
  const Scalar wanted = scalar_of(wanted_);
  const double usual = std::max(usual_rtol(scalar), usual_rtol(wanted));
  // A relative tolerance meant for a kernel's floats must not loosen its indices and counts, nor its inputs.
  const double rtol = usual == 0 || (array.is_input && scalar == wanted) ? 0 : tolerance_.rtol.value_or(usual);
  const auto atol_at = [&](double magnitude) {
    const double atol = array.largest_update > 0 ? array.largest_update / 8 : rtol * magnitude;
    return tolerance_.atol.value_or(std::max(atol, array.rounding));
  };
  return {.rtol = array.largest_update > 0 ? std::max(epsilon_of(scalar), epsilon_of(wanted)) : rtol,
          .atol = atol_at(array.magnitude),
          .core = array.changed,
          .margin_atol = atol_at(array.margin_magnitude),
          .holds_integers = array.holds_integers && scalar == wanted && !tolerance_.atol};
}

Findings Expectation::findings_of(const Array& array) const {
  harness_.clear(1);
  harness_.compare(compared_, wanted_, array.range, limits_for(array, scalar_of(compared_)), 0);
  return harness_.findings().front();
}

long double Expectation::fold_of(const Findings& findings, Scalar scalar) const {
  if (compare_ != Compare::sum) return number_of(compare_ == Compare::min ? findings.least : findings.greatest, scalar);
  if (is_float(scalar)) return findings.sum;
  // Partial sums of 32 bits may wrap, and then agree only as their total would.
  if (scalar == Scalar::int32) return static_cast<std::int32_t>(findings.integer_sum);
  if (scalar == Scalar::uint32) return static_cast<std::uint32_t>(findings.integer_sum);
  return static_cast<long double>(static_cast<std::int64_t>(findings.integer_sum));
}

void Expectation::check(const DeviceBuffer& output, std::size_t slot) {
  compared_ = output.view();
  if (is_folded()) return harness_.fold(compared_, slot);
  if (compare_ == Compare::sorted) {
    if (sorted_.span().bytes < output.buffer().bytes()) sorted_ = cuda::Memory(output.buffer().bytes());
    harness_.stream().copy(sorted_.span().address, span_of(compared_));
    compared_.address = sorted_.span().address;
    harness_.sort(compared_);
  }
  for (const Array& array : arrays_)
    harness_.compare(compared_, wanted_, array.range, limits_for(array, scalar_of(compared_)), slot);
}

std::optional<Mismatch> Expectation::mismatch(const DeviceBuffer& output, const Findings& findings) const {
  const Buffer& buffer = output.buffer();
  if (is_folded()) {
    const long double got = fold_of(findings, buffer.scalar);
    const long double wanted = fold_of(folded_, scalar_of(wanted_));
    const harness::Limits limits = limits_for(arrays_.front(), buffer.scalar);
    auto [rtol, atol] = std::pair(limits.rtol, limits.atol);
    if (compare_ == Compare::sum && !tolerance_.rtol && !tolerance_.atol) {
      // Only the partial sums are rounded, and their errors mostly cancel. A share of the total would hide whole
      // blocks.
      atol = std::max(atol, std::exchange(rtol, 0) * std::sqrt(findings.sum_of_squares));
    }
    const bool close = std::isfinite(got - wanted) && std::abs(got - wanted) <= atol + rtol * std::abs(wanted);
    if (close || got == wanted || (std::isnan(got) && std::isnan(wanted))) return std::nullopt;
    const std::string place = fmt::format("the {} of {}", to_string(compare_), buffer.name);
    return Mismatch{fmt::format("{} is {:.9g}, not {:.9g}", place, got, wanted),
                    fmt::format("{} = {:.3g}", place, got)};
  }

  if (findings.mismatches == 0) return std::nullopt;
  const auto index = static_cast<long long>(findings.first_mismatch);
  const std::string place = fmt::format("{}{}[{}]", compare_ == Compare::sorted ? "sorted " : "", buffer.name, index);
  const std::string got = scalar_text(harness_.bits_at(compared_, index), buffer.scalar);
  std::string detail = fmt::format("{} is {}, not {} ({} of {} differ)", place, got,
                                   scalar_text(harness_.bits_at(wanted_, index), scalar_of(wanted_)),
                                   findings.mismatches, std::min(compared_.count, wanted_.count));
  if (!tolerance_.atol && std::ranges::any_of(arrays_, &Array::holds_integers) &&
      std::abs(std::strtod(got.c_str(), nullptr)) < 1e-33)
    detail += "; numbers so small are taken for integers and held exactly, unless verify.atol is set";
  if (compared_.count != wanted_.count) {
    detail += R"(; its length follows the config, so if it holds partial results, set compare = "sum", "min" or "max")";
  }
  return Mismatch{detail, place + " = " + roughly(got)};
}

void Expectation::tighten_to_update() {
  if (tolerance_.rtol || tolerance_.atol || is_folded()) return;
  for (Array& array : arrays_) {
    const Findings own = findings_of(array);
    if (own.mismatches == 0) array.largest_update = own.largest_difference;
  }
}

bool Expectation::allow_for_rounding(const DeviceBuffer& output, const Findings& findings) {
  const Scalar scalar = output.buffer().scalar;
  if (!is_float(scalar) || tolerance_.rtol || tolerance_.atol) return !mismatch(output, findings);
  for (Array& array : arrays_) {
    const Findings own = is_folded() ? findings : findings_of(array);
    const double difference = is_folded()
                                  ? static_cast<double>(std::abs(fold_of(own, scalar) - fold_of(folded_, scalar)))
                                  : own.largest_difference;
    if (difference <= 10 * usual_rtol(scalar) * array.magnitude) {
      array.rounding = 8 * difference;
    } else if (mismatch(output, own)) {
      return false;
    }
  }
  return true;
}

}  // namespace lt
