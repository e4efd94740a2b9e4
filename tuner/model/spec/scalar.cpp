#include "tuner/model/spec/scalar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "tuner/expression/arithmetic.hpp"

namespace lt {
namespace {

struct Format {
  std::string_view name;
  int bits = 0;
  bool is_signed = false;
  int fraction_bits = 0;  // of a float
  bool has_infinity = true;

  int bias() const { return (1 << (bits - fraction_bits - 2)) - 1; }
  std::uint64_t sign_bit() const { return std::uint64_t{1} << (bits - 1); }
  // Follows the largest number. A format without it keeps its last exponent for numbers, and has its one NaN here.
  std::uint64_t infinity() const { return sign_bit() - (std::uint64_t{1} << (has_infinity ? fraction_bits : 0)); }
};

// In the order of `Scalar`.
constexpr auto formats = std::to_array<Format>({
    {"bool", 8},
    {"int8", 8, true},
    {"uint8", 8},
    {"int16", 16, true},
    {"uint16", 16},
    {"int32", 32, true},
    {"uint32", 32},
    {"int64", 64, true},
    {"uint64", 64},
    {"float16", 16, true, 10},
    {"bfloat16", 16, true, 7},
    {"float32", 32, true, 23},
    {"float64", 64, true, 52},
    {"float8_e4m3", 8, true, 3, false},
    {"float8_e5m2", 8, true, 2},
});
static_assert(formats.size() == static_cast<std::size_t>(last_scalar) + 1);

const Format& format_of(Scalar scalar) { return formats.at(static_cast<std::size_t>(scalar)); }

// Rounds once: going through double or float would round some numbers twice, to the wrong neighbour.
std::uint64_t float_bits(long double number, const Format& format) {
  const std::uint64_t sign = std::signbit(number) ? format.sign_bit() : 0;
  if (std::isnan(number)) return sign | format.infinity() | (std::uint64_t{1} << (format.fraction_bits - 1));
  if (number == 0) return sign;
  const int least_exponent = 1 - format.bias();
  const int exponent = std::max(std::ilogb(number), least_exponent);
  if (exponent > format.bias() + (format.has_infinity ? 0 : 1)) return sign | format.infinity();
  const long double significand = std::nearbyint(std::ldexp(std::abs(number), format.fraction_bits - exponent));
  // The significand's leading bit adds to the exponent field, which covers subnormals and rounding up to a power of 2.
  const auto field = static_cast<std::uint64_t>(exponent - least_exponent) << format.fraction_bits;
  return sign | std::min(field + static_cast<std::uint64_t>(significand), format.infinity());
}

double float_value(std::uint64_t bits, const Format& format) {
  const std::uint64_t magnitude = bits & (format.sign_bit() - 1);
  const std::uint64_t field = std::max<std::uint64_t>(magnitude >> format.fraction_bits, 1);
  const auto significand = static_cast<double>(magnitude - ((field - 1) << format.fraction_bits));
  double value = std::ldexp(significand, static_cast<int>(field) - format.bias() - format.fraction_bits);
  if (magnitude >= format.infinity()) value = magnitude == format.infinity() && format.has_infinity ? INFINITY : NAN;
  return magnitude == bits ? value : -value;
}

// The number with the fewest decimal digits that rounds to `bits`.
double shortest_value(std::uint64_t bits, const Format& format) {
  const double value = float_value(bits, format);
  if (!std::isfinite(value)) return value;
  // At a power of 2 the neighbour away from zero is twice as far, so a decimal on that side may fit where the nearest
  // does not.
  const double outer = value + std::ldexp(value, -format.fraction_bits - 2);
  for (int decimals = 0;; ++decimals) {
    for (const double aim : {value, outer}) {
      const std::string text = fmt::format("{:.{}e}", aim, decimals);
      double decimal = 0;
      std::from_chars(text.data(), text.data() + text.size(), decimal);
      if (float_bits(decimal, format) == bits) return decimal;
    }
  }
}

std::uint64_t encode_bits(const Value& value, Scalar scalar, const Location& location, std::string_view what) {
  const Format& format = format_of(scalar);
  const auto refuse_because = [&](std::string_view reason) {
    refuse(location, "{} is {}, but {} {}", what, expression::brief(value), format.name, reason);
  };
  const std::optional<long double> number = expression::as_number(value);
  if (scalar == Scalar::boolean && number != 0 && number != 1) refuse_because("takes true, false, 0 or 1");
  if (!number) refuse_because("takes a number");

  if (is_float(scalar)) {
    const std::uint64_t bits = float_bits(*number, format);
    const bool must_be_finite = std::isfinite(*number) || (std::isinf(*number) && !format.has_infinity);
    if (must_be_finite && (bits & ~format.sign_bit()) == format.infinity()) {
      refuse_because(fmt::format("holds at most ±{:.6g}", float_value(format.infinity() - 1, format)));
    }
    return bits;
  }
  if (std::trunc(*number) != *number) refuse_because("takes a whole number");
  const std::uint64_t most = UINT64_MAX >> (64 - format.bits + (format.is_signed ? 1 : 0));
  const std::int64_t least = format.is_signed ? static_cast<std::int64_t>(~most) : 0;
  if (*number < least || *number > most) refuse_because(fmt::format("holds {} to {}", least, most));
  return static_cast<std::uint64_t>(static_cast<__int128_t>(*number));
}

}  // namespace

std::string_view to_string(Scalar scalar) { return format_of(scalar).name; }

std::size_t bytes_of(Scalar scalar) { return static_cast<std::size_t>(format_of(scalar).bits / 8); }

bool is_float(Scalar scalar) { return format_of(scalar).fraction_bits != 0; }

std::string encode_scalar(const Value& value, Scalar scalar, const Location& location, std::string_view what) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes = std::bit_cast<std::array<char, 8>>(encode_bits(value, scalar, location, what));
  return {bytes.data(), bytes_of(scalar)};
}

std::string scalar_text(std::uint64_t bits, Scalar scalar) {
  const Format& format = format_of(scalar);
  const int spare_bits = 64 - format.bits;
  const std::uint64_t low = bits << spare_bits >> spare_bits;
  if (scalar == Scalar::boolean && low <= 1) return low == 1 ? "true" : "false";
  if (scalar == Scalar::float64) return fmt::format("{}", std::bit_cast<double>(low));
  if (is_float(scalar)) return fmt::format("{}", shortest_value(low, format));
  if (format.is_signed) return std::to_string(static_cast<std::int64_t>(bits << spare_bits) >> spare_bits);
  return std::to_string(low);
}

}  // namespace lt
