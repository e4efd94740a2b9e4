#include "tuner/model/space/compiled_condition.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/errors.hpp"
#include "tests/support/project.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/space/config_space.hpp"

namespace lt::testing {
namespace {

class CompiledCondition : public ::testing::Test {
 protected:
  // Holds each answer to the expression's own, and gives the share of valid points that had one.
  double share_answered(const std::string& text) {
    const Expression expression(text);
    const auto compiled = compile_condition(expression.tree(), inputs);
    int valid = 0;
    int answered = 0;
    for (int turn = 0; turn < 1000; ++turn) {
      Point point;
      for (const Dimension& each : dimensions)
        point.push_back(static_cast<std::uint32_t>(random_below(each.values.size(), random)));
      std::optional<bool> expected;
      try {
        expected = expression.holds(scope_at(point));
        ++valid;
      } catch (const Error&) {
        expected.reset();
      }
      const std::optional<bool> answer = compiled(point);
      if (!answer) continue;
      ++answered;
      EXPECT_EQ(answer, expected) << text << " with " << to_string(scope_at(point));
    }
    return static_cast<double>(answered) / std::max(valid, 1);
  }

  std::string any_text(int depth) {
    const auto pick = [&](const Words& words) { return words[random_below(words.size(), random)]; };
    if (depth == 0) return pick({"a", "b", "c", "d", "(a + b + d)", "3"});
    const std::string form = pick({"({0} + {1})",
                                   "({0} - {1})",
                                   "({0} * {1})",
                                   "({0} / {1})",
                                   "({0} // {1})",
                                   "({0} % {1})",
                                   "({0} & {1})",
                                   "({0} << {1})",
                                   "({0} ** {1})",
                                   "({0} and {1})",
                                   "({0} or {1})",
                                   "({0} < {1} <= b)",
                                   "({0} == {1})",
                                   "({0} != {1})",
                                   "({0} > {1})",
                                   "({0} >= {1})",
                                   "({0} if {1} else a)",
                                   "min({0}, {1}, d)",
                                   "max({0}, {1})",
                                   "ceil_div({0}, {1})",
                                   "(not {0})",
                                   "(-{0})",
                                   "(~{0})",
                                   "abs({0})",
                                   "floor({0})",
                                   "({0} in [{1}, 2])",
                                   "({0} in [8, -1, True, 2**62])",
                                   "({0} not in range(0, 30, 3))",
                                   "({0} in [1.5, 2])",
                                   "({0} not in [a, c, d])",
                                   "len([x for x in [a, c, d] if x > {0}])",
                                   "len([{0} // x for x in [a, d] if x < {1}])",
                                   "sum({0} // x for x in [a, c, d] if x)",
                                   "all(x > {0} for x in [a, b, c] if x != {1})",
                                   "max([x for x in [a, d] if x > {0}])",
                                   "sum([{0}, {1}, c])",
                                   "min([x + {0} for x in [a, c]])",
                                   "any(x > {0} for x in [b, c, 2])",
                                   "all([{0}, {1}])",
                                   "all({0} // x for x in [a, d])"});
    const std::string left = any_text(depth - 1);
    return fmt::format(fmt::runtime(form), left, any_text(depth - 1));
  }

  Bindings scope_at(const Point& point) const {
    Bindings scope;
    for (std::size_t index = 0; index < point.size(); ++index)
      scope.push_back({dimensions[index].name, dimensions[index].values[point[index]]});
    return scope;
  }

  static List list(const char* text) { return *Expression(text).evaluate({}).get_if<List>(); }

  // No three fit in one table, so a condition that reads three is answered only if it is split.
  std::vector<Dimension> dimensions{{"a", list("list(range(-18, 19))")},
                                    {"b", list("list(range(-3, 32)) + [2**62, -2**62]")},
                                    {"c", list("[i / 4 for i in range(-8, 26)] + [True, 'x', [1]]")},
                                    {"d", list("list(range(37))")}};
  ConditionInputs inputs{dimensions,
                         [](const std::string& name) { return std::set{static_cast<std::size_t>(name[0] - 'a')}; },
                         [this](const Point& point, const std::set<std::string>&) { return scope_at(point); }};
  std::mt19937_64 random{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
};

TEST_F(CompiledCondition, AnswersTheUsualConditionsByItself) {
  for (const char* text :
       {"a * b + d <= 100", "d == 0 or (a + b) % d == 0", "32 <= ceil_div(a * d, b) / 2 <= 64",
        "c == 'x' and max(a, b, d) > 20", "a in [1, 2] or b - d < a", "sum(x * x for x in [a, d, d, 3]) < 900 + b % 7",
        "all(x % 3 for x in [a, b, d]) or max([a, b, d]) > 30", "a + b + d in [2**i for i in range(6)]",
        "a + b + d not in (10, 20)", "4 in [a, b, d]", "len([x for x in [a, b, d] if x > 5]) <= 1",
        "any(x % 2 for x in [a, b, d] if x > 3)"})
    EXPECT_EQ(share_answered(text), 1) << text;
}

TEST_F(CompiledCondition, NeverDisagreesWithTheExpression) {
  double total = 0;
  for (int turn = 0; turn < 100; ++turn) total += share_answered(any_text(3));
  EXPECT_GT(total, 50);
}

TEST_F(CompiledCondition, LeavesDeeplyNestedListsToTheExpression) {
  std::string text = "a + b + d";
  for (int depth = 0; depth < 20; ++depth) text = fmt::format("({}) in [a, b, d]", text);
  EXPECT_LT(share_answered(text), 1);
}

ConfigSpace large_space_where(const std::string& condition) {
  const Spec spec = parse_spec(spec_with("parameters.a = 'range(1, 41)'\nparameters.b = 'range(1, 41)'\n"
                                         "parameters.c = 'range(0, 40)'\nlaunch.block = [['a', 2]]\n"
                                         "launch.where = ['" +
                                         condition + "']"),
                               "spec.toml");
  return {load_problem(spec, expand_sizes(spec, {}).front(), typical_device(90)), {}};
}

TEST(LargeSpace, CountsByTheBlockAndTheSizesAndStillNamesAnError) {
  std::uint64_t expected = 0;
  for (int each = 0; each < 40 * 40 * 40; ++each)
    expected += (each % 40 + 1) * 2 * (each / 40 % 40 + 1) * (each / 1600) <= 4096 ? 1 : 0;
  EXPECT_EQ(large_space_where("block_x * block_y * b * c <= n").space().count(), expected);
  EXPECT_THAT(error_of([] { large_space_where("a * b % c == 0"); }), ::testing::HasSubstr("c=0: division by zero"));
}

}  // namespace
}  // namespace lt::testing
