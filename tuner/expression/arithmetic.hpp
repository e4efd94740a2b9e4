#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tuner/expression/syntax.hpp"

// Python's numbers, except that an integer has 64 bits and overflow is an error. A bool is an integer.
namespace lt::expression {

// The value for a message: cut short where it is long.
std::string brief(const Value& value);

inline std::optional<std::int64_t> as_integer(const Value& value) {
  if (const auto* integer = value.get_if<std::int64_t>()) return *integer;
  if (const auto* truth = value.get_if<bool>()) return *truth ? 1 : 0;
  return std::nullopt;
}

// Exact for every integer and every float. Empty for text and lists.
std::optional<long double> as_number(const Value& value);

// `op` is `plus`, `negate` or `invert`.
Value calculate(Operator op, const Value& operand);
// `op` is from `bit_or` to `power`.
Value calculate(Operator op, const Value& left, const Value& right);
// `function` is from `abs` to `log2`.
Value calculate(Function function, const Value& argument);
Value ceil_div(const Value& left, const Value& right);

}  // namespace lt::expression
