#include "tuner/measure/verify/expected_output.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

// With enough digits to show its difference from `wanted`, and few enough that rounding does not show.
std::string roughly(long double got, long double wanted) {
  const long double digits = 2.5L + std::log10(std::abs(got / (got - wanted)));
  return fmt::format("{:.{}g}", got, digits > 3 && digits < 20 ? static_cast<int>(digits) : 3);
}

}  // namespace

ExpectedOutput::ExpectedOutput(DeviceBuffer& output, const std::set<std::size_t>& starts, const Tolerance& tolerance,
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
  const harness::ExponentHistogram changes = harness.count_exponents(output.view(), wanted_, {0, wanted_.count});
  if (compare_ == Compare::sorted) harness.sort(wanted_);
  harness.clear(1);
  harness.fold(wanted_, 0);
  folded_ = harness.stats().front();
  summary_ = {buffer.name,
              static_cast<std::int64_t>(std::reduce(std::begin(changes.exponents[1]), std::end(changes.exponents[1]))),
              static_cast<std::int64_t>(changes.end_of_changed), folded_.non_finite};
  if (compare_ == Compare::sum) arrays_.front().magnitude = std::sqrt(folded_.sum_of_squares);
}

void ExpectedOutput::find_arrays(const View& original, const std::set<std::size_t>& starts) {
  const harness::Range all{0, wanted_.count};
  const Scalar scalar = scalar_of(wanted_);
  if (!is_float(scalar)) return arrays_.push_back({all, all});
  if (compare_ == Compare::each) {
    std::set<long long> ends{all.end};
    for (const std::size_t start : starts)
      ends.insert(std::min(static_cast<long long>(start / bytes_of(scalar)), all.end));
    ends.erase(0);
    for (long long first = 0; const long long end : ends)
      arrays_.push_back(measure_array(original, {std::exchange(first, end), end}));
  } else {
    arrays_ = {measure_array(original, all)};
    arrays_.front().changed = all;  // its numbers have no places
  }
  // A file may expect the very data that the buffer starts with. Then all of it counts as written.
  if (std::ranges::all_of(arrays_, &OutputArray::is_input)) arrays_ = {measure_array({}, all)};
}

OutputArray ExpectedOutput::measure_array(const View& original, harness::Range range) const {
  return describe_array(range, harness_.count_exponents(original, wanted_, range), scalar_of(wanted_), is_pool_,
                        [this](harness::Range part) { return harness_.count_exponents({}, wanted_, part); });
}

harness::Limits ExpectedOutput::limits_of(const OutputArray& array) const {
  return limits_for(array, tolerance_, scalar_of(compared_), scalar_of(wanted_));
}

BufferStats ExpectedOutput::stats_of(const OutputArray& array) const {
  harness_.clear(1);
  harness_.compare(compared_, wanted_, array.range, limits_of(array), 0);
  return harness_.stats().front();
}

void ExpectedOutput::check(const DeviceBuffer& output, std::size_t slot) {
  compared_ = output.view();
  if (is_folded()) return harness_.fold(compared_, slot);
  if (compare_ == Compare::sorted) {
    if (sorted_.span().bytes < output.buffer().bytes()) sorted_ = cuda::Memory(output.buffer().bytes());
    harness_.stream().copy(sorted_.span().address, span_of(compared_));
    compared_.address = sorted_.span().address;
    harness_.sort(compared_);
  }
  for (const OutputArray& array : arrays_) harness_.compare(compared_, wanted_, array.range, limits_of(array), slot);
}

std::optional<Mismatch> ExpectedOutput::mismatch(const DeviceBuffer& output, const BufferStats& stats) const {
  const Buffer& buffer = output.buffer();
  if (is_folded()) {
    const long double got = fold_of(compare_, stats, buffer.scalar);
    const long double wanted = fold_of(compare_, folded_, scalar_of(wanted_));
    if (folds_agree(compare_, got, wanted, limits_of(arrays_.front()), tolerance_, std::sqrt(stats.sum_of_squares)))
      return std::nullopt;
    const std::string place = fmt::format("the {} of {}", to_string(compare_), buffer.name);
    return Mismatch{fmt::format("{} is {:.9g}, not {:.9g}", place, got, wanted), place + " = " + roughly(got, wanted)};
  }

  if (stats.mismatches == 0) return std::nullopt;
  const auto index = static_cast<long long>(stats.first_mismatch);
  const std::string place = fmt::format("{}{}[{}]", compare_ == Compare::sorted ? "sorted " : "", buffer.name, index);
  const std::string got = scalar_text(harness_.bits_at(compared_, index), buffer.scalar);
  const std::string wanted = scalar_text(harness_.bits_at(wanted_, index), scalar_of(wanted_));
  std::string detail = fmt::format("{} is {}, not {} ({} of {} differ)", place, got, wanted, stats.mismatches,
                                   std::min(compared_.count, wanted_.count));
  if (!tolerance_.atol && std::ranges::any_of(arrays_, &OutputArray::holds_integers) &&
      std::abs(std::strtod(got.c_str(), nullptr)) < 1e-33)
    detail += "; numbers so small are taken for integers and held exactly, unless verify.atol is set";
  if (compared_.count != wanted_.count) {
    detail += R"(; its length follows the config, so if it holds partial results, set compare = "sum", "min" or "max")";
  }
  return Mismatch{detail,
                  place + " = " + roughly(std::strtold(got.c_str(), nullptr), std::strtold(wanted.c_str(), nullptr))};
}

OutputDifference ExpectedOutput::difference(const DeviceBuffer& output, const BufferStats& stats,
                                            bool with_sums) const {
  OutputDifference found{.buffer = output.buffer().name};
  BufferStats sums;
  if (is_folded()) {
    const long double wanted = fold_of(compare_, folded_, scalar_of(wanted_));
    const auto gap = static_cast<double>(fold_of(compare_, stats, output.buffer().scalar) - wanted);
    found.mismatches = mismatch(output, stats) ? 1 : 0;
    found.largest = std::isnan(gap) ? HUGE_VAL : std::abs(gap);
    found.magnitude = static_cast<double>(std::abs(wanted));
    sums = {.difference_sum = gap,
            .outward_sum = wanted < 0 ? -gap : gap,
            .squared_differences = gap * gap,
            .unequal = gap != 0 ? 1U : 0U,
            .unequal_magnitudes = found.magnitude,
            .all_magnitudes = found.magnitude};
  } else {
    found.mismatches = stats.mismatches;
    found.largest = stats.largest_difference;
    found.magnitude = is_float(scalar_of(wanted_))
                          ? std::ranges::max(arrays_, {}, &OutputArray::magnitude).magnitude
                          : std::sqrt(folded_.sum_of_squares / static_cast<double>(wanted_.count));
    if (!with_sums || found.largest == 0) return found;
    harness_.clear(1);
    for (const OutputArray& array : arrays_) harness_.sum_differences(compared_, wanted_, array.changed, 0);
    sums = harness_.stats().front();
  }
  found.sum = sums.difference_sum;
  found.outward_sum = sums.outward_sum;
  found.sum_of_squares = sums.squared_differences;
  found.unequal = sums.unequal;
  found.unequal_magnitudes = sums.unequal_magnitudes;
  found.all_magnitudes = sums.all_magnitudes;
  return found;
}

void ExpectedOutput::tighten_to_update() {
  if (tolerance_.rtol || tolerance_.atol || is_folded()) return;
  for (OutputArray& array : arrays_) {
    const BufferStats own = stats_of(array);
    if (own.mismatches == 0) array.largest_update = own.largest_difference;
  }
}

bool ExpectedOutput::allow_for_rounding(const DeviceBuffer& output, const BufferStats& stats) {
  const Scalar scalar = output.buffer().scalar;
  if (!is_float(scalar) || tolerance_.rtol || tolerance_.atol) return !mismatch(output, stats);
  for (OutputArray& array : arrays_) {
    const BufferStats own = is_folded() ? stats : stats_of(array);
    const double difference =
        is_folded() ? static_cast<double>(std::abs(fold_of(compare_, own, scalar) - fold_of(compare_, folded_, scalar)))
                    : own.largest_difference;
    if (const std::optional<double> rounding = allowed_rounding(array, scalar, difference)) {
      array.rounding = *rounding;
    } else if (mismatch(output, own)) {
      return false;
    }
  }
  return true;
}

}  // namespace lt
