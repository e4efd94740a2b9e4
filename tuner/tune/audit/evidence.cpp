#include "tuner/tune/audit/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

// Below these lie the one-way errors of correct code: of tensor cores, which truncate, and of fast intrinsics.
double least_bias(Scalar scalar) {
  switch (scalar) {
    case Scalar::float64: return 2.5e-11;
    case Scalar::float32: return 2.5e-5;
    case Scalar::float16: return 0x1p-13;
    case Scalar::bfloat16: return 0x1p-11;
    case Scalar::float8_e4m3: return 0x1p-7;
    case Scalar::float8_e5m2: return 0x1p-6;
    default: return 0;
  }
}

Scalar scalar_of(const OutputDifference& found, const Arguments& arguments) {
  return std::ranges::find(arguments.buffers, found.buffer, &Buffer::name)->scalar;
}

std::optional<Bias> bias_of(const OutputDifference& found, Scalar scalar, const Tolerance& tolerance) {
  if (found.unequal == 0 || !is_float(scalar)) return std::nullopt;
  const auto unequal = static_cast<double>(found.unequal);
  // A mask or a sign may hide it in one of the sums.
  const bool is_scaled = std::abs(found.outward_sum) > 1.5 * std::abs(found.sum);
  const double sum = is_scaled ? found.outward_sum : found.sum;
  const double standard_errors = std::abs(sum) / std::sqrt(found.sum_of_squares);
  const double least = std::max(least_bias(scalar), tolerance.rtol.value_or(0) / 4);
  // Where only some numbers are off, as the last row is, they must be off by more than any one rounding.
  const double least_in_part = std::max(least, bytes_of(scalar) <= 2 ? 32 * least_bias(scalar) : 0);
  const bool is_large =
      (std::abs(sum) > least * found.all_magnitudes || std::abs(sum) > least_in_part * found.unequal_magnitudes) &&
      std::abs(sum) / unequal > tolerance.atol.value_or(0) / 4;
  constexpr double certain = 5;
  if (!is_large || standard_errors < std::min(certain, std::sqrt(unequal) / 2)) return std::nullopt;
  const char* const direction = is_scaled ? (sum < 0 ? "near to zero" : "far from zero") : sum < 0 ? "low" : "high";
  return Bias{fmt::format("{} is too {}", found.buffer, direction), std::abs(sum) / found.unequal_magnitudes,
              standard_errors >= certain};
}

}  // namespace

bool is_explained_by_rounding(const Measurement& wrong, const Measurement& jittered, const Arguments& arguments) {
  const auto is_explained = [&](const OutputDifference& own) {
    const auto other = std::ranges::find(jittered.differences, own.buffer, &OutputDifference::buffer);
    return own.mismatches == 0 ||
           (other != jittered.differences.end() && is_float(scalar_of(own, arguments)) && std::isfinite(own.largest) &&
            own.largest <= 4 * other->largest && own.mismatches <= (other->mismatches > 0 ? 4 * other->mismatches : 8));
  };
  // Without a mismatch, the fault is a write where none belongs.
  return std::ranges::any_of(wrong.differences, &OutputDifference::mismatches) &&
         std::ranges::all_of(wrong.differences, is_explained);
}

bool differs_beyond_rounding(const Measurement& passed, const Measurement& jittered, const Arguments& arguments) {
  return std::ranges::any_of(passed.differences, [&](const OutputDifference& own) {
    const auto other = std::ranges::find(jittered.differences, own.buffer, &OutputDifference::buffer);
    const Scalar scalar = scalar_of(own, arguments);
    const double rounding = (bytes_of(scalar) == 2 ? 32 : 0.3) * least_bias(scalar) * own.magnitude;
    return own.largest > std::max(rounding, other != jittered.differences.end() ? 4 * other->largest : 0);
  });
}

bool is_grossly_wrong(const Measurement& wrong, const Arguments& arguments) {
  const auto is_gross = [&](const OutputDifference& each) {
    const Scalar scalar = scalar_of(each, arguments);
    return each.largest > (bytes_of(scalar) == 2 ? 200 : 20) * least_bias(scalar) * each.magnitude;
  };
  return !std::ranges::any_of(wrong.differences, &OutputDifference::mismatches) ||
         std::ranges::any_of(wrong.differences, is_gross);
}

std::optional<Bias> bias_in(const Measurement& measurement, const Arguments& arguments, const Tolerance& tolerance) {
  for (const OutputDifference& found : measurement.differences) {
    if (std::optional<Bias> bias = bias_of(found, scalar_of(found, arguments), tolerance)) return bias;
  }
  return std::nullopt;
}

std::optional<std::string> shortened_output(const Candidate& candidate, const Candidate& reference,
                                            const std::vector<OutputSummary>& outputs) {
  // A grid that follows the block covers its threads with less than a block to spare on each axis.
  const Dim3& grid = reference.launch.grid;
  const auto unpadded = [&](std::int64_t Dim3::* axis) {
    return grid.*axis != candidate.launch.grid.*axis ? 1 - 1.0 / static_cast<double>(grid.*axis) : 1;
  };
  const double needed_share = unpadded(&Dim3::x) * unpadded(&Dim3::y) * unpadded(&Dim3::z);
  for (const OutputSummary& output : outputs) {
    const Buffer& buffer = *std::ranges::find(candidate.arguments.buffers, output.buffer, &Buffer::name);
    const bool has_places = buffer.compare == Compare::each || buffer.compare == Compare::sorted;
    if (!has_places || static_cast<double>(buffer.count) >= needed_share * static_cast<double>(output.end_of_changed))
      continue;
    return fmt::format("it computes {} of {}, and the reference {}",
                       counted(static_cast<std::uint64_t>(buffer.count), "number"), buffer.name,
                       counted(static_cast<std::uint64_t>(output.end_of_changed), "number"));
  }
  return std::nullopt;
}

bool gains_by_less_work(double candidate_us, double default_us, double thinned_us) {
  // Where each block has a fixed job, thinning the default's grid saves far more than the candidate does.
  return thinned_us < 0.95 * default_us && candidate_us < std::sqrt(default_us * thinned_us);
}

}  // namespace lt
