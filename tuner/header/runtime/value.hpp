#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

// The arithmetic of a spec's rules, which is Python's. What would raise there gives an invalid Value here.
namespace launchtune_runtime {
// NOLINTBEGIN(modernize-use-*, readability-redundant-member-init, bugprone-float-loop-counter): C++17, in users' builds

struct Value {
  enum class Kind : std::uint8_t { invalid, boolean, integer, real, text };

  constexpr Value() = default;
  constexpr Value(bool truth) : kind(Kind::boolean), integer(truth ? 1 : 0), real(truth ? 1 : 0) {}
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  constexpr Value(T number)
      : kind(Kind::integer), integer(static_cast<std::int64_t>(number)), real(static_cast<double>(number)) {
    if (std::is_unsigned_v<T> && integer < 0) kind = Kind::invalid;
  }
  constexpr Value(double number)
      : kind(number > -largest && number < largest ? Kind::real : Kind::invalid), real(number) {}
  constexpr Value(std::string_view words) : kind(Kind::text), text(words) {}
  constexpr Value(const char* words) : kind(Kind::text), text(words) {}

  constexpr bool is_valid() const { return kind != Kind::invalid; }
  constexpr bool is_integer() const { return kind == Kind::boolean || kind == Kind::integer; }
  constexpr bool is_number() const { return is_integer() || kind == Kind::real; }
  constexpr bool holds() const { return is_valid() && (real < 0 || real > 0 || !text.empty()); }

  static constexpr double largest = 0x1.fffffffffffffp1023;
  Kind kind = Kind::invalid;
  std::int64_t integer = 0;
  double real = 0;  // of an integer too
  std::string_view text{};
};

constexpr Value invalid{};

constexpr bool integers(const Value& a, const Value& b) { return a.is_integer() && b.is_integer(); }
constexpr bool numbers(const Value& a, const Value& b) { return a.is_number() && b.is_number(); }

constexpr std::uint64_t magnitude(std::int64_t a) {
  return a < 0 ? 0 - static_cast<std::uint64_t>(a) : static_cast<std::uint64_t>(a);
}

constexpr Value operator+(const Value& a, const Value& b) {
  if (!integers(a, b)) return numbers(a, b) ? Value(a.real + b.real) : invalid;
  const bool fits = b.integer < 0 ? a.integer >= INT64_MIN - b.integer : a.integer <= INT64_MAX - b.integer;
  return fits ? Value(a.integer + b.integer) : invalid;
}

constexpr Value operator-(const Value& a, const Value& b) {
  if (!integers(a, b)) return numbers(a, b) ? Value(a.real - b.real) : invalid;
  const bool fits = b.integer < 0 ? a.integer <= INT64_MAX + b.integer : a.integer >= INT64_MIN + b.integer;
  return fits ? Value(a.integer - b.integer) : invalid;
}

constexpr Value operator*(const Value& a, const Value& b) {
  if (!integers(a, b)) return numbers(a, b) ? Value(a.real * b.real) : invalid;
  const std::uint64_t most = magnitude((a.integer < 0) == (b.integer < 0) ? INT64_MAX : INT64_MIN);
  return b.integer == 0 || magnitude(a.integer) <= most / magnitude(b.integer) ? Value(a.integer * b.integer) : invalid;
}

constexpr Value operator+(const Value& a) { return 0 + a; }
constexpr Value operator-(const Value& a) { return 0 - a; }
constexpr Value operator~(const Value& a) { return a.is_integer() ? Value(~a.integer) : invalid; }

// Long division, so that integers which no double holds are rounded only once.
constexpr double quotient(std::uint64_t a, std::uint64_t b) {
  std::uint64_t bits = a / b;
  double scale = 1;
  for (a %= b; a != 0 && bits >> 62U == 0; scale /= 2) {
    bits = 2 * bits + 2 * a / b;
    a = 2 * a % b;
  }
  return static_cast<double>(bits | (a != 0 ? 1U : 0U)) * scale;
}

constexpr Value operator/(const Value& a, const Value& b) {
  if (!numbers(a, b) || !b.holds()) return invalid;
  if (!integers(a, b) || (magnitude(a.integer) | magnitude(b.integer)) >> 53U == 0) return a.real / b.real;
  return quotient(magnitude(a.integer), magnitude(b.integer)) * ((a.integer < 0) == (b.integer < 0) ? 1 : -1);
}

// As std::fmod, which is not constexpr. Every step is exact.
constexpr double remainder_of(double a, double b) {
  if (a < 0) return -remainder_of(-a, b);
  if (b < 0) b = -b;
  double step = b;
  while (step <= a / 2) step *= 2;
  for (; a >= b; step /= 2) a -= a >= step ? step : 0;
  return a;
}

constexpr double floor_of(double a) {
  if (a <= -0x1p62 || a >= 0x1p62) return a;
  const auto whole = static_cast<double>(static_cast<std::int64_t>(a));
  return whole > a ? whole - 1 : whole;
}

constexpr Value operator%(const Value& a, const Value& b) {
  if (!numbers(a, b) || !b.holds()) return invalid;
  const Value rest = integers(a, b) ? Value(b.integer == -1 ? 0 : a.integer % b.integer) : remainder_of(a.real, b.real);
  return rest.holds() && (rest.real < 0) != (b.real < 0) ? rest + b : rest;
}

constexpr Value floor_div(const Value& a, const Value& b) {
  if (!numbers(a, b) || !b.holds()) return invalid;
  if (integers(a, b)) {
    if (b.integer == -1) return -a;
    return a.integer / b.integer - (a.integer % b.integer != 0 && (a.integer < 0) != (b.integer < 0) ? 1 : 0);
  }
  const Value rest = remainder_of(a.real, b.real);
  const double nearly_whole = (a.real - rest.real) / b.real - (rest.holds() && (rest.real < 0) != (b.real < 0) ? 1 : 0);
  const double below = floor_of(nearly_whole);
  return nearly_whole - below > 0.5 ? below + 1 : below;
}

constexpr Value ceil_div(const Value& a, const Value& b) {
  return integers(a, b) ? floor_div(a, b) + (a % b).holds() : -floor_div(-(a * 1.0), b);
}

constexpr Value operator&(const Value& a, const Value& b) {
  return integers(a, b) ? Value(a.integer & b.integer) : invalid;
}
constexpr Value operator|(const Value& a, const Value& b) {
  return integers(a, b) ? Value(a.integer | b.integer) : invalid;
}
constexpr Value operator^(const Value& a, const Value& b) {
  return integers(a, b) ? Value(a.integer ^ b.integer) : invalid;
}

constexpr Value operator>>(const Value& a, const Value& b) {
  return integers(a, b) && b.integer >= 0 ? Value(a.integer >> (b.integer < 63 ? b.integer : 63)) : invalid;
}

constexpr Value operator<<(const Value& a, const Value& b) {
  if (!integers(a, b) || b.integer < 0) return invalid;
  Value shifted = +a;
  for (std::int64_t left = b.integer; left > 0 && shifted.holds(); --left) shifted = shifted * 2;
  return shifted;
}

constexpr Value to_float(const Value& a) { return a * 1.0; }
constexpr Value abs(const Value& a) { return a.real < 0 ? -a : +a; }

constexpr Value to_int(const Value& a) {
  if (a.kind != Value::Kind::real) return +a;
  return a.real >= -0x1p63 && a.real < 0x1p63 ? Value(static_cast<std::int64_t>(a.real)) : invalid;
}
constexpr Value floor(const Value& a) { return to_int(a.kind == Value::Kind::real ? floor_of(a.real) : a); }
constexpr Value ceil(const Value& a) { return to_int(a.kind == Value::Kind::real ? -floor_of(-a.real) : a); }

// These two carry more digits than a double, so that results which are whole come out whole.
constexpr long double ln_2 = 0.693147180559945309417232121458176568L;

constexpr long double log2_of(long double a) {
  int exponent = 0;
  for (; a > 1.4L; a /= 2) ++exponent;
  for (; a < 0.7L; a *= 2) --exponent;
  const long double z = (a - 1) / (a + 1);
  long double series = 0;
  for (int odd = 33; odd > 0; odd -= 2) series = series * z * z + 1.0L / odd;
  return exponent + 2 * z * series / ln_2;
}

constexpr long double exp2_of(long double a) {
  long double scale = 1;
  for (; a > 0.5L; a -= 1) scale *= 2;
  for (; a < -0.5L; a += 1) scale /= 2;
  long double series = 1;
  for (int term = 20; term > 0; --term) series = 1 + series * a * ln_2 / term;
  return series * scale;
}

constexpr Value log2(const Value& a) {
  return a.is_number() && a.real > 0 ? Value(static_cast<double>(log2_of(a.real))) : invalid;
}

constexpr Value power(const Value& a, const Value& b) {
  if (!numbers(a, b)) return invalid;
  if (integers(a, b) && b.integer >= 0) {
    Value result = 1;
    Value square = a;
    for (std::int64_t left = b.integer; left > 0; left /= 2, square = square * square) {
      if (left % 2 == 1) result = result * square;
    }
    return result;
  }
  if (!a.holds()) return b.real < 0 ? invalid : Value(b.holds() ? 0.0 : 1.0);
  const long double exponent = b.real * log2_of(abs(to_float(a)).real);
  if (exponent >= 1024 || (a.real < 0 && (to_float(b) % 1).holds())) return invalid;
  const double size = exponent < -1100 ? 0 : static_cast<double>(exp2_of(exponent));
  return a.real < 0 && (to_float(b) % 2).holds() ? -size : size;
}

constexpr Value operator<(const Value& a, const Value& b) {
  if (a.kind == Value::Kind::text && b.kind == Value::Kind::text) return a.text < b.text;
  if (!numbers(a, b)) return invalid;
  const auto exactly = [](const Value& number) {
    return number.is_integer() ? static_cast<long double>(number.integer) : static_cast<long double>(number.real);
  };
  return integers(a, b) ? a.integer < b.integer : exactly(a) < exactly(b);
}

// Both sides are always worked out, and one that Python would have skipped is ignored.
constexpr Value when(const Value& condition, const Value& then, const Value& otherwise) {
  return !condition.is_valid() ? invalid : condition.holds() ? then : otherwise;
}
constexpr Value both(const Value& a, const Value& b) { return when(a, b, a); }
constexpr Value either(const Value& a, const Value& b) { return when(a, a, b); }
constexpr Value operator!(const Value& a) { return when(a, false, true); }

constexpr Value operator>(const Value& a, const Value& b) { return b < a; }
constexpr Value operator<=(const Value& a, const Value& b) { return !(b < a); }
constexpr Value operator>=(const Value& a, const Value& b) { return !(a < b); }

constexpr Value equal(const Value& a, const Value& b) {
  return a.is_valid() && b.is_valid() ? Value((a <= b).holds() && (b <= a).holds()) : invalid;
}

constexpr Value lesser(const Value& a, const Value& b) { return when(b < a, b, a); }
constexpr Value greater(const Value& a, const Value& b) { return when(b > a, b, a); }

// An extent or a count. A float will do where it is whole.
constexpr Value whole(const Value& a) { return when(equal(to_int(a), a), to_int(a), invalid); }

// NOLINTEND(modernize-use-*, readability-redundant-member-init, bugprone-float-loop-counter)
}  // namespace launchtune_runtime
