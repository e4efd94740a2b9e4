#include <gmock/gmock.h>

#include <cmath>
#include <initializer_list>
#include <utility>

#include "tests/support/errors.hpp"
#include "tuner/expression/expression.hpp"
#include "tuner/expression/syntax.hpp"

namespace lt {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using Examples = std::initializer_list<std::pair<std::string, std::string>>;

Bindings scope() { return {{"n", {1000}}, {"tile", {4}}, {"layout", {"rows"}}, {"len(x)", {12}}}; }

// Each expected value is the one that Python gives.
void expect_values(Examples examples) {
  for (const auto& [text, value] : examples) EXPECT_EQ(to_string(Expression(text).evaluate(scope())), value) << text;
}

void expect_errors(Examples examples) {
  for (const auto& example : examples) {
    EXPECT_THAT(error_of([&] { Expression(example.first).evaluate(scope()); }), HasSubstr(example.second))
        << example.first.substr(0, 80);
  }
}

std::string times(int count, std::string_view part) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

TEST(Expression, ReadsPythonsLiterals) {
  expect_values({{"16_777_216", "16777216"},
                 {"0xFF + 0b1_01 + 0o17", "275"},
                 {"0xe+1", "15"},
                 {"1e3", "1000.0"},
                 {"[.5, 3., 1_0.5E-1]", "[0.5, 3.0, 1.05]"},
                 {"-9223372036854775808", "-9223372036854775808"},
                 {"[True, False]", "[true, false]"},
                 {R"('a"\x41\\')", R"("a\"A\\")"}});
}

TEST(Expression, ReadsTomlsBooleansAndTuplesAsLists) {
  expect_values({{"true and not false", "true"}, {"(1, (2,), ())", "[1, [2], []]"}, {"1, 2,", "[1, 2]"}});
}

TEST(Expression, DividesTowardsMinusInfinity) {
  expect_values({{"[7 // 2, -7 // 2, 7 // -2, -7 // -2]", "[3, -4, -4, 3]"},
                 {"[7 % 3, -7 % 3, 7 % -3, -7 % -3]", "[1, 2, -2, -1]"},
                 {"[-7.5 // 2, -7.5 % 2, 1 // 0.1, 4.0 % -2]", "[-4.0, 0.5, 9.0, -0.0]"},
                 {"-9223372036854775808 % -1", "0"}});
}

TEST(Expression, RoundsATrueDivisionOnce) {
  expect_values({{"[7 / 2, 8 / 2, 0 / -5]", "[3.5, 4.0, -0.0]"}, {"(2**53 + 1) / 3", "3002399751580331.0"}});
}

TEST(Expression, BindsOperatorsAsPythonDoes) {
  expect_values({{"2 ** 3 ** 2", "512"},
                 {"[-2 ** 2, (-2) ** 2, 2 ** -2, -2 ** -2]", "[-4, 4, 0.25, -0.25]"},
                 {"2 ** -1 * 4", "2.0"},
                 {"10 - 3 - 2 * 2", "3"},
                 {"1 << 2 + 1", "8"},
                 {"1 | 6 ^ 3 & 2", "5"},
                 {"6 & 3 == 2", "true"},
                 {"not 1 == 2", "true"},
                 {"1 or 0 and 0", "1"},
                 {"1 if 0 else 2 if 0 else 3", "3"},
                 {"[~5, -9 >> 1, -1 >> 200, 0 << 200]", "[-6, -5, -1, 0]"},
                 {"[(-2) ** 63, (-1) ** (10**18 + 1), 0 ** 0]", "[-9223372036854775808, -1, 1]"}});
}

TEST(Expression, ChainsComparisons) {
  expect_values({{"1 < tile <= 4 != 5", "true"},
                 {"3 > 2 > 1", "true"},
                 {"(3 > 2) > 1", "false"},
                 {"1 > 2 < 1 // 0", "false"},
                 {"[1, 2] < [1, 3] < [2]", "true"},
                 {"1 == '1'", "false"}});
}

TEST(Expression, ComparesIntegersWithFloatsExactly) {
  expect_values({{"2**53 + 1 > 2.0**53", "true"},
                 {"9223372036854775807 < 2.0**63", "true"},
                 {"1 == 1.0 == True", "true"},
                 {"[float('nan') != 1, float('nan') >= 1]", "[true, false]"}});
}

TEST(Expression, GivesTheOperandThatDecidesAndSkipsTheRest) {
  expect_values({{"[0 or 5, 3 and 'a', [] and 1, '' or 0.0]", R"([5, "a", [], 0.0])"},
                 {"[0 and 1 // 0, 2 or 1 // 0, 1 // 0 if 0 else 3]", "[0, 2, 3]"},
                 {"[any(1 // i for i in [1, 0]), all(1 // i for i in [2, 0])]", "[true, false]"}});
}

TEST(Expression, CountsBooleansAsIntegers) {
  expect_values({{"[True + True, -True, True & False, True ^ 1, True << True]", "[2, -1, false, 0, 2]"}});
}

TEST(Expression, JoinsRepeatsAndSearchesListsAndText) {
  expect_values({{"[1] + [2] * 2 + 2 * [3] + [4] * -1", "[1, 2, 2, 3, 3]"},
                 {"[] * 10**18", "[]"},
                 {"layout + '_' * 2", R"("rows__")"},
                 {"'a' < layout == 'rows'", "true"},
                 {"[tile in [2, 4.0], tile not in range(5), 'ow' in layout, '' in '']", "[true, false, true, true]"},
                 {"[[5, 6, 7][0], [5, 6, 7][-1], [[1, 2]][0][-2]]", "[5, 7, 1]"}});
}

TEST(Expression, RunsComprehensions) {
  expect_values({{"[2**i for i in range(5)]", "[1, 2, 4, 8, 16]"},
                 {"[10 * i + j for i in range(4) if i if i != 2 for j in range(i) if j != 1]", "[10, 30, 32]"},
                 {"[[i for i in range(i)] for i in [1, 2]]", "[[0], [0, 1]]"},
                 {"[tile for tile in range(tile - 2)] + [tile]", "[0, 1, 4]"},
                 {"[i for i in [1] for j in [0, 1] if i < 5 for i in [9]]", "[9]"}});
}

TEST(Expression, CallsItsFunctions) {
  expect_values(
      {{"list(range(10, 0, -4)) + list(range(3, 1))", "[10, 6, 2]"},
       {"[min(3, 1.0, 1), max([1, 5]), max(-i for i in [1, 2])]", "[1.0, 5, -1]"},
       {"[abs(-3), abs(-0.0), int(-2.7), int('12'), float(2)]", "[3, 0.0, -2, 12, 2.0]"},
       {"[ceil(-2.5), math.floor(-2.5), log2(1024)]", "[-2, -3, 10.0]"},
       {"[ceil_div(n, 256), ceil_div(-7, 2), ceil_div(7.5, 2), ceil_div(0.0, 2)]", "[4, -3, 4.0, 0.0]"},
       {"[len([1, 2]), len('né'), sum([]), sum([1, 0.5]), any([]), all([])]", "[2, 2, 0, 1.5, false, true]"}});
}

TEST(Expression, ReadsTheLengthOfABufferFromTheScope) {
  EXPECT_EQ(Expression("len( x ) - 1").integer(scope()), 11);
  EXPECT_EQ(Expression("sum(len(x) for x in [[1], [2, 3]])").integer(scope()), 3);
  expect_errors({{"len(columns)", "needs a buffer that is read from a file"}});
}

TEST(Expression, NamesWhatItReadsOnceAndLeavesOutItsVariables) {
  EXPECT_THAT(Expression("n * len(x) + min(n, tile)").names(), ElementsAre("n", "len(x)", "tile"));
  EXPECT_THAT(Expression("[i * j * k for i in range(j) for j in range(i)]").names(), ElementsAre("k", "j"));
}

TEST(Expression, RefusesOverflow) {
  for (const char* text :
       {"2**63", "2**62 + 2**62", "-2**62 * 3", "1 << 63", "-1 << 64", "9223372036854775808", "9**9**9",
        "-9223372036854775808 // -1", "-(-9223372036854775808)", "abs(-9223372036854775808)", "int(2.0**63)",
        "ceil(float('nan'))", "sum([2**62] * 2)", "1e999"}) {
    expect_errors({{text, "does not fit"}});
  }
}

TEST(Expression, RefusesWhatPythonRefuses) {
  expect_errors({{"1 % 0", "division by zero"},
                 {"1 / 0.0", "division by zero"},
                 {"0 ** -1", "division by zero"},
                 {"10.0 ** 400", "too large"},
                 {"1 << -1", "negative"},
                 {"n / 2 & 1", "it takes integers"},
                 {"'a' + 1", R"(cannot apply '+' to "a" and 1)"},
                 {"'a' < 1", "cannot order"},
                 {"1 in 2", "cannot look"},
                 {"[1][-2]", "index -2 is outside a list of 1 item"},
                 {"n[0]", "not a list"},
                 {"log2(0)", "positive"},
                 {"range(n / 2)", "range takes an integer, not 500.0; use '//'"},
                 {"range(1, 2, 0)", "step"},
                 {"min([])", "an empty list has no min"},
                 {"max(1)", "'max' takes a list, not 1"},
                 {"[1 for i in [1] if j for j in [1]]", "'j' is read before"}});
}

TEST(Expression, SaysWhatIsWrongWithItsSyntax) {
  expect_errors({{" ", "empty"},
                 {"(1 + 2", "expected ')' at the end"},
                 {"2 tile", "before 'tile' (character 3)"},
                 {"1 + not 2", "expected a value before 'not'"},
                 {"1 if n", "expected 'else'"},
                 {"'ab", "closing '"},
                 {"2 × 3", R"(unexpected character "×")"},
                 {"1__0", "not a number"},
                 {"0x", "not a number"},
                 {"range()", "takes 1 to 3 arguments, not 0"},
                 {"[a for a, b in []]", "takes one name"}});
}

TEST(Expression, GivesThePythonForAHabitFromC) {
  expect_errors({{"n && tile", "write 'and'"},
                 {"n || tile", "write 'or'"},
                 {"!n", "write 'not x'"},
                 {"n ? 1 : 2", "'a if condition else b'"},
                 {"n = 1", "write '=='"},
                 {"1.0f", "no suffix"},
                 {"010", "0o for octal"}});
}

TEST(Expression, SuggestsANearNameOrFunction) {
  expect_errors({{"tiel", "unknown name 'tiel'; did you mean 'tile'?"},
                 {"ceildiv(1, 2)", "did you mean 'ceil_div'?"},
                 {"np.ceil(1)", "did you mean 'ceil'?"},
                 {"sqrt(4)", "the functions are range, list"}});
}

TEST(Expression, SaysWhereAndForWhichValuesItFailed) {
  EXPECT_EQ(error_of([] { Expression("n // (tile - 4)", {"a.toml", 3, 9}).holds(scope()); }),
            "a.toml:3:9: in \"n // (tile - 4)\" with n=1000 tile=4: division by zero");
}

TEST(Expression, TakesAWholeFloatAsAnInteger) {
  EXPECT_EQ(Expression("n / 4").integer(scope()), 250);
  EXPECT_THAT(error_of([] { Expression("n / 16").integer(scope()); }), HasSubstr("62.5 is not whole"));
  EXPECT_THAT(error_of([] { Expression("2.0**63").integer({}); }), HasSubstr("does not fit"));
  EXPECT_THAT(error_of([] { Expression("[1]").integer({}); }), HasSubstr("[1] is not an integer"));
}

TEST(Expression, KeepsOnlyNeededBracketsInItsCanonicalText) {
  for (const auto& [text, canonical] : Examples{{"((a)+(b*c))", "a + b * c"},
                                                {"(a-b)-(c-d)", "a - b - (c - d)"},
                                                {"(a**b)**(c**(-d))", "(a ** b) ** c ** -d"},
                                                {"(-2)**-(0)", "(-2) ** 0"},
                                                {"(a<b)<(c)", "(a < b) < c"},
                                                {"math.ceil(0x10,)", "ceil(16)"},
                                                {"sum((i for i in(a)if(b or c)))", "sum(i for i in a if b or c)"}}) {
    EXPECT_EQ(Expression(text).canonical_text(), canonical);
  }
}

TEST(Expression, SpellsAConstantAsTextWithItsValue) {
  for (const Value& value : List{{4}, {INT64_MIN}, {-0.5}, {HUGE_VAL}, {true}, {"a\"\n"}, {List{{1}, {"1"}}}}) {
    const Expression constant = Expression::constant(value);
    EXPECT_EQ(constant.evaluate({}), value);
    EXPECT_EQ(Expression(constant.text()).evaluate({}), value);
    EXPECT_EQ(Expression(constant.text()).canonical_text(), constant.canonical_text());
  }
}

TEST(Expression, ShowsItsTree) {
  const Expression expression("a if b < 1 <= c else -d");
  const Node& tree = expression.tree();
  ASSERT_EQ(tree.kind, Node::Kind::conditional);
  EXPECT_EQ(tree.children.at(0).name, "a");
  EXPECT_THAT(tree.children.at(1).comparisons, ElementsAre(Operator::less, Operator::less_equal));
  EXPECT_EQ(tree.children.at(2).op, Operator::negate);
}

TEST(Expression, AllowsFarMoreThanRealUse) {
  expect_values({{"1" + times(400, " + 1"), "401"},
                 {times(90, "(") + "1" + times(90, ")"), "1"},
                 {"len([" + times(20'000, "1, ") + "])", "20000"},
                 {"len(list(range(10**6)))", "1000000"}});
}

TEST(Expression, RefusesTextThatWouldOverflowTheStack) {
  expect_errors({{times(100'000, "("), "nests more than 100"},
                 {times(100'001, "["), "longer than 100,000"},
                 {times(9999, "-") + "1", "nests"},
                 {times(9999, "2**") + "2", "nests"},
                 {times(5000, "1 if 0 else ") + "1", "nests"},
                 {"1" + times(40'000, "+1"), "chains more than 500"},
                 {"n" + times(9999, "[0]"), "chains"},
                 {"[1" + times(5000, " for i in [1]") + "]", "chains"},
                 {"[1 for i in [1]" + times(200, " for i in [[i]]") + "]", "lists nest"}});
}

TEST(Expression, RefusesWorkThatBlowsUp) {
  expect_errors({{"range(10**12)", "more than 1,000,000 items"},
                 {"[0] * 10**18", "items"},
                 {"'ab' * 10**6", "items"},
                 {"range(-9223372036854775808, 9223372036854775807)", "items"},
                 {"[[0] * 9999] * 9999", "steps"},
                 {"[1 for i in range(9999) for j in range(9999)]", "steps"},
                 {"[t for t in ['a' * 10**6] for i in range(9999)]", "steps"},
                 {"sum(1e308 % 5e-324 for i in range(10**5))", "steps"}});
}

TEST(Expression, CutsLongValuesShortInMessages) {
  const std::string message = error_of([] { Expression("['é' * 10**5] * 9 - 1").evaluate({}); });
  EXPECT_THAT(message, HasSubstr("éé... and 1"));
  EXPECT_LT(message.size(), 200);
}

}  // namespace
}  // namespace lt
