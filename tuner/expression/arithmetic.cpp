#include "tuner/expression/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "drivers/system/error.hpp"

namespace lt::expression {
namespace {

using Integer = std::int64_t;
using Wide = __int128_t;  // holds every sum, product and quotient of two integers

static_assert(std::numeric_limits<long double>::digits >= 64, "as_number must hold every integer exactly");

Integer narrow(Wide value) {
  if (value < INT64_MIN || value > INT64_MAX) refuse({}, "the result does not fit in a 64-bit integer");
  return static_cast<Integer>(value);
}

void check_divisor(bool is_zero) {
  if (is_zero) refuse({}, "division by zero");
}

Integer floor_divide(Integer a, Integer b) {
  check_divisor(b == 0);
  if (b == -1) return narrow(-Wide{a});
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Integer modulo(Integer a, Integer b) {
  check_divisor(b == 0);
  const Integer rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Rounds once, where dividing two converted integers could round three times.
double divide(Integer a, Integer b) {
  check_divisor(b == 0);
  const auto magnitude = [](Wide value) { return static_cast<std::uint64_t>(value < 0 ? -value : value); };
  const int shift = 63 + std::countl_zero(magnitude(a));
  const Wide dividend = Wide{magnitude(a)} << shift;
  // The quotient has at least 63 bits, so its last can stand for all that the division dropped.
  const Wide quotient = (dividend / magnitude(b)) | (dividend % magnitude(b) != 0 ? 1 : 0);
  const double result = std::ldexp(static_cast<double>(quotient), -shift);
  return (a < 0) != (b < 0) ? -result : result;
}

Integer power(Integer base, Integer exponent) {
  if (base >= -1 && base <= 1 && exponent > 2) exponent = 2 - exponent % 2;
  Integer result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrow(Wide{result} * base);
    if (exponent > 1) base = narrow(Wide{base} * base);
  }
  return result;
}

double power(double base, double exponent) {
  const double result = std::pow(base, exponent);
  if (std::isfinite(result) || !std::isfinite(base) || !std::isfinite(exponent)) return result;
  check_divisor(base == 0);
  if (std::isnan(result)) refuse({}, "a negative number has no fractional power");
  refuse({}, "the result is too large for a float");
}

double modulo(double a, double b) {
  check_divisor(b == 0);
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Agrees with `modulo`, which floor(a / b) does not: 1 // 0.1 is 9.
double floor_divide(double a, double b) {
  check_divisor(b == 0);
  const double rest = std::fmod(a, b);
  const double nearly_whole = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  if (nearly_whole == 0) return std::copysign(0.0, a / b);
  const double below = std::floor(nearly_whole);
  return nearly_whole - below > 0.5 ? below + 1 : below;
}

int shift_count(Integer count) {
  if (count < 0) refuse({}, "cannot shift by {}, which is negative", count);
  return static_cast<int>(std::min<Integer>(count, 64));
}

Value on_integers(Operator op, Integer a, Integer b) {
  switch (op) {
    case Operator::bit_or: return {a | b};
    case Operator::bit_xor: return {a ^ b};
    case Operator::bit_and: return {a & b};
    case Operator::shift_left: return {narrow(Wide{a} << shift_count(b))};
    case Operator::shift_right: return {narrow(Wide{a} >> shift_count(b))};
    case Operator::add: return {narrow(Wide{a} + b)};
    case Operator::subtract: return {narrow(Wide{a} - b)};
    case Operator::multiply: return {narrow(Wide{a} * b)};
    case Operator::divide: return {divide(a, b)};
    case Operator::floor_divide: return {floor_divide(a, b)};
    case Operator::modulo: return {modulo(a, b)};
    default: return b >= 0 ? Value{power(a, b)} : Value{power(static_cast<double>(a), static_cast<double>(b))};
  }
}

std::optional<double> on_floats(Operator op, double a, double b) {
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: check_divisor(b == 0); return a / b;
    case Operator::floor_divide: return floor_divide(a, b);
    case Operator::modulo: return modulo(a, b);
    case Operator::power: return power(a, b);
    default: return std::nullopt;
  }
}

// Not through `as_number`: long doubles are very slow on infinities and NaNs.
std::optional<double> as_float(const Value& value) {
  if (const auto* real = value.get_if<double>()) return *real;
  if (const std::optional<Integer> integer = as_integer(value)) return static_cast<double>(*integer);
  return std::nullopt;
}

Value whole_value(double whole) {
  if (whole >= -0x1p63 && whole < 0x1p63) return {static_cast<Integer>(whole)};
  refuse({}, "{} does not fit in a 64-bit integer", whole);
}

template <class Number>
std::optional<Value> number_from_text(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return Value{number};
}

constexpr std::size_t brief_bytes = 100;

// As `to_string`, but stops soon after `brief_bytes`: the whole may take hundreds of megabytes.
void append_start(const Value& value, std::string& text) {
  if (const auto* list = value.get_if<List>()) {
    text += '[';
    for (std::size_t i = 0; i < list->size() && text.size() <= brief_bytes; ++i) {
      if (i > 0) text += ", ";
      append_start((*list)[i], text);
    }
    text += ']';
  } else {
    const auto* words = value.get_if<std::string>();
    text += to_string(words != nullptr ? Value{words->substr(0, brief_bytes)} : value);
  }
}

}  // namespace

std::string brief(const Value& value) {
  std::string text;
  append_start(value, text);
  if (text.size() <= brief_bytes) return text;
  std::size_t end = brief_bytes;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // not inside a UTF-8 character
  return text.substr(0, end) + "...";
}

std::optional<long double> as_number(const Value& value) {
  if (const auto* real = value.get_if<double>()) return *real;
  if (const std::optional<Integer> integer = as_integer(value)) return static_cast<long double>(*integer);
  return std::nullopt;
}

Value calculate(Operator op, const Value& operand) {
  if (const std::optional<Integer> integer = as_integer(operand)) {
    if (op == Operator::invert) return {~*integer};
    return {op == Operator::negate ? narrow(-Wide{*integer}) : *integer};
  }
  const auto* real = operand.get_if<double>();
  if (real == nullptr || op == Operator::invert) refuse({}, "cannot apply '{}' to {}", to_string(op), brief(operand));
  return {op == Operator::negate ? -*real : *real};
}

Value calculate(Operator op, const Value& left, const Value& right) {
  if (const auto a = as_integer(left), b = as_integer(right); a && b) {
    const bool logical = op <= Operator::bit_and && left.get_if<bool>() != nullptr && right.get_if<bool>() != nullptr;
    return logical ? Value{as_integer(on_integers(op, *a, *b)) != 0} : on_integers(op, *a, *b);
  }
  const std::optional<double> a = as_float(left);
  const std::optional<double> b = as_float(right);
  if (const std::optional<double> result = a && b ? on_floats(op, *a, *b) : std::nullopt) return {*result};
  refuse({}, "cannot apply '{}' to {} and {}{}", to_string(op), brief(left), brief(right),
         a && b ? "; it takes integers, which '//' and int() give" : "");
}

Value calculate(Function function, const Value& argument) {
  if (const auto* text = argument.get_if<std::string>()) {
    if (const auto number = function == Function::to_int ? number_from_text<Integer>(*text) : std::nullopt)
      return *number;
    if (const auto number = function == Function::to_float ? number_from_text<double>(*text) : std::nullopt)
      return *number;
  }
  const std::optional<double> real = as_float(argument);
  if (!real) refuse({}, "{} takes a number, not {}", to_string(function), brief(argument));
  const std::optional<Integer> integer = as_integer(argument);
  switch (function) {
    case Function::abs: return calculate(std::signbit(*real) ? Operator::negate : Operator::plus, argument);
    case Function::to_int: return integer ? Value{*integer} : whole_value(std::trunc(*real));
    case Function::ceil: return integer ? Value{*integer} : whole_value(std::ceil(*real));
    case Function::floor: return integer ? Value{*integer} : whole_value(std::floor(*real));
    case Function::log2:
      if (*real <= 0) refuse({}, "log2 takes a positive number, not {}", brief(argument));
      return {std::log2(*real)};
    default: return {*real};
  }
}

Value ceil_div(const Value& left, const Value& right) {
  if (const auto a = as_integer(left), b = as_integer(right); a && b) {
    return {floor_divide(*a, *b) + (modulo(*a, *b) != 0 ? 1 : 0)};
  }
  if (const auto a = as_float(left), b = as_float(right); a && b) return {0 - floor_divide(-*a, *b)};
  refuse({}, "ceil_div takes numbers, not {} and {}", brief(left), brief(right));
}

}  // namespace lt::expression
