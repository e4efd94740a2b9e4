#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <optional>

#include "tuner/expression/expression.hpp"

namespace lt {
namespace {

using Wide = __int128_t;

// Of every magnitude, and often next to a power of 2.
std::int64_t any_integer() {
  const auto full = [](const auto& generator) { return *rc::gen::resize(100, generator); };
  const std::int64_t wide = full(rc::gen::arbitrary<bool>()) ? full(rc::gen::arbitrary<std::int64_t>()) : INT64_MIN;
  return (wide >> full(rc::gen::inRange(0, 64))) ^ *rc::gen::element(0, 1, -1);
}

std::optional<Value> value_of(const std::string& text, const Bindings& scope) {
  try {
    return Expression(text).evaluate(scope);
  } catch (const Error& error) {
    RC_ASSERT(error.cause() == Cause::bad_input);
    return std::nullopt;
  }
}

// The value or the refusal, as text: NaN then equals itself, and -0.0 differs from 0.0.
std::string outcome(const std::string& text, const Bindings& scope) {
  const std::optional<Value> value = value_of(text, scope);
  return value ? to_string(*value) : "refused";
}

std::string outcome(Wide exact) {
  return exact >= INT64_MIN && exact <= INT64_MAX ? std::to_string(static_cast<std::int64_t>(exact)) : "refused";
}

// With every operand in brackets, so that its meaning does not rest on precedence.
std::string any_expression(int depth) {
  if (depth == 0) return *rc::gen::element<std::string>("0", "1", "2", "-3", "0.5", "True", "a", "i");
  const auto form = *rc::gen::element<std::string>(
      "$+$", "$-$", "$*$", "$/$", "$//$", "$%$", "$**$", "$<<$", "$>>$", "$&$", "$|$", "$^$", "-$", "~$", "not$", "$<$",
      "$!=$>=$", "$and$", "$or$", "$if$else$", "$not in[$]", "[$,$][$]", "max($,$)", "sum($for i in[$,$]if$)");
  std::string text;
  for (const char c : form)
    text += c == '$' ? "(" + any_expression(*rc::gen::element(0, depth - 1)) + ")" : std::string{c};
  return text;
}

RC_GTEST_PROP(ExpressionProperty, IntegerArithmeticIsExactOrRefused, ()) {
  const std::int64_t a = any_integer();
  const std::int64_t b = any_integer();
  const int count = *rc::gen::resize(100, rc::gen::inRange(0, 64));
  const Bindings scope{{"a", {a}}, {"b", {b}}, {"count", {count}}};
  RC_ASSERT(outcome("a + b", scope) == outcome(Wide{a} + b));
  RC_ASSERT(outcome("a - b", scope) == outcome(Wide{a} - b));
  RC_ASSERT(outcome("a * b", scope) == outcome(Wide{a} * b));
  RC_ASSERT(outcome("a << count", scope) == outcome(a * (Wide{1} << count)));

  Wide power = 1;
  for (int i = 0; i < count && outcome(power) != "refused"; ++i) power *= a;
  RC_ASSERT(outcome("a ** count", scope) == outcome(power));
}

RC_GTEST_PROP(ExpressionProperty, QuotientAndRemainderRebuildTheDividend, ()) {
  const std::int64_t a = any_integer();
  const std::int64_t b = any_integer();
  RC_PRE(b != 0 && (a != INT64_MIN || b != -1));
  const Bindings scope{{"a", {a}}, {"b", {b}}};
  const std::int64_t quotient = Expression("a // b").integer(scope);
  const std::int64_t rest = Expression("a % b").integer(scope);
  RC_ASSERT(outcome(Wide{quotient} * b + rest) == outcome(a));
  RC_ASSERT((b > 0 ? rest >= 0 && rest < b : rest <= 0 && rest > b));
  RC_ASSERT(Expression("ceil_div(a, b)").integer(scope) == (rest == 0 ? quotient : quotient + 1));
}

RC_GTEST_PROP(ExpressionProperty, TrueDivisionAgreesWithTheHardwareWhereThatIsExact, ()) {
  const std::int64_t a = any_integer() / 1024;
  const std::int64_t b = any_integer() / 1024;
  RC_PRE(b != 0);
  RC_ASSERT(outcome("a / b", {{"a", {a}}, {"b", {b}}}) ==
            to_string(Value{static_cast<double>(a) / static_cast<double>(b)}));
}

RC_GTEST_PROP(ExpressionProperty, AnIntegerComparesExactlyWithItsNearestFloat, ()) {
  const std::int64_t a = any_integer();
  const auto nearest = static_cast<Wide>(static_cast<double>(a));
  RC_ASSERT(outcome("[a < float(a), a == float(a)]", {{"a", {a}}}) ==
            to_string(Value{List{{a < nearest}, {a == nearest}}}));
}

RC_GTEST_PROP(ExpressionProperty, RangeGivesWhatALoopGives, (std::int8_t start, std::int8_t stop, std::int8_t step)) {
  RC_PRE(step != 0);
  List items;
  for (auto i = std::int64_t{start}; step > 0 ? i < stop : i > stop; i += step) items.push_back({i});
  RC_ASSERT(outcome(fmt::format("range({}, {}, {})", start, stop, step), {}) == to_string(Value{items}));
}

RC_GTEST_PROP(ExpressionProperty, CanonicalTextKeepsTheMeaningAndIsItsOwnCanonicalText, ()) {
  const std::string text = any_expression(4);
  const std::string canonical = Expression(text).canonical_text();
  const Bindings scope{{"a", {7}}, {"i", {-2}}};
  RC_ASSERT(Expression(canonical).canonical_text() == canonical);
  RC_ASSERT(outcome(canonical, scope) == outcome(text, scope));
}

RC_GTEST_PROP(ExpressionProperty, DamagedTextIsReadOrRefusedAsBadInput, (const std::string& noise)) {
  std::string text = any_expression(3);
  const auto place = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
  text.replace(place, *rc::gen::element(0U, 1U, 5U),
               *rc::gen::elementOf(std::vector<std::string>{noise, "", "'", "'\\", "[", ",", "0x"}));
  for (const std::string& damaged : {text, noise}) {
    const Bindings scope{{"a", {7}}, {"i", {-2}}};
    if (value_of(damaged, scope))
      RC_ASSERT(outcome(Expression(damaged).canonical_text(), scope) == outcome(damaged, scope));
  }
}

}  // namespace
}  // namespace lt
