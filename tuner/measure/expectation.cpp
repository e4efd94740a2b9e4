#include "tuner/measure/expectation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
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

}  // namespace

Expectation::Expectation(const DeviceBuffer& output, const Tolerance& tolerance, Harness& harness)
    : harness_(harness), compare_(output.buffer().compare), tolerance_(tolerance) {
  const Buffer& buffer = output.buffer();
  if (buffer.expected.empty()) {
    memory_ = cuda::Memory(buffer.bytes());
    harness.stream().copy(memory_.span().address, span_of(output.view()));
  } else {
    memory_ = upload_npy(buffer.expected, harness.stream());
  }
  wanted_ = view_of(memory_.span(), buffer.scalar);
  if (compare_ == Compare::sorted) harness.sort(wanted_);
  harness.clear(1);
  harness.fold(wanted_, 0);
  folded_ = harness.findings().front();
  magnitude_ = compare_ == Compare::sum ? std::sqrt(folded_.sum_of_squares) : typical_magnitude();
}

// A sum that cancels to nearly nothing still carries the rounding of its terms, so small numbers are judged by the size
// of the usual ones: the median, unless that is a marker such as 1e30 far above the rest.
double Expectation::typical_magnitude() const {
  if (!is_float(scalar_of(wanted_))) return 0;
  std::vector<harness::Bits> counts = harness_.count_exponents(wanted_);
  counts.front() = counts.back() = 0;  // zeros, infinities and NaNs
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  if (counts.back() == 0) return 0;
  const auto bound_of_share = [&](harness::Bits parts) {
    const auto exponent = std::ranges::upper_bound(counts, counts.back() / parts) - counts.begin();
    return std::ldexp(1.0, static_cast<int>(exponent) - 1022);
  };
  return std::min(bound_of_share(2), 16 * bound_of_share(10));
}

Expectation::Limits Expectation::limits_for(Scalar scalar) const {
  const double usual = std::max(usual_rtol(scalar), usual_rtol(scalar_of(wanted_)));
  // A relative tolerance meant for a kernel's floats must not loosen its indices and counts.
  if (usual == 0) return {0, tolerance_.atol.value_or(0)};
  if (largest_update_ > 0)
    return {std::max(epsilon_of(scalar), epsilon_of(scalar_of(wanted_))), std::max(largest_update_ / 8, rounding_)};
  const double rtol = tolerance_.rtol.value_or(usual);
  return {rtol, tolerance_.atol.value_or(std::max(rtol * magnitude_, rounding_))};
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
  const auto [rtol, atol] = limits_for(scalar_of(compared_));
  harness_.compare(compared_, wanted_, rtol, atol, slot);
}

std::optional<Mismatch> Expectation::mismatch(const DeviceBuffer& output, const Findings& findings) const {
  const Buffer& buffer = output.buffer();
  if (is_folded()) {
    const long double got = fold_of(findings, buffer.scalar);
    const long double wanted = fold_of(folded_, scalar_of(wanted_));
    auto [rtol, atol] = limits_for(buffer.scalar);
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
  if (compared_.count != wanted_.count) {
    detail += R"(; its length follows the config, so if it holds partial results, set compare = "sum", "min" or "max")";
  }
  return Mismatch{detail, place + " = " + roughly(got)};
}

void Expectation::tighten_to_update(const Findings& findings) {
  if (!tolerance_.rtol && !tolerance_.atol && !is_folded()) largest_update_ = findings.largest_difference;
}

bool Expectation::allow_for_rounding(const DeviceBuffer& output, const Findings& findings) {
  const Scalar scalar = output.buffer().scalar;
  const double difference = is_folded()
                                ? static_cast<double>(std::abs(fold_of(findings, scalar) - fold_of(folded_, scalar)))
                                : findings.largest_difference;
  const bool agrees = !mismatch(output, findings);
  const bool is_rounding = is_float(scalar) && difference <= 10 * usual_rtol(scalar) * magnitude_;
  if (!is_rounding || tolerance_.rtol || tolerance_.atol) return agrees;
  rounding_ = 8 * difference;
  return true;
}

}  // namespace lt
