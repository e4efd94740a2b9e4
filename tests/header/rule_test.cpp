#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "drivers/system/text.hpp"
#include "tests/support/consumer.hpp"
#include "tests/support/errors.hpp"
#include "tuner/header/cpp_text.hpp"
#include "tuner/header/runtime/launcher.hpp"
#include "tuner/header/runtime/runtime_api.hpp"

namespace lt::testing {
namespace {

const cpp::Operands operands{{"n", {"n"}}, {"m", {"m"}}, {"label", {"label", true}}};

class Dice {
 public:
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  // Of every magnitude, and often next to a power of 2.
  std::int64_t size() {
    const std::int64_t wide = among({true, false}) ? static_cast<std::int64_t>(engine_()) : INT64_MIN;
    return (wide >> among({engine_() % 64, 40 + engine_() % 24, 58 + engine_() % 6})) ^ among({0, 1, -1, -1});
  }

  // Powers and logarithms of floats may differ in their last digit, so those are only asked for rounded.
  std::string rule(int depth) {
    if (depth == 0) return among({"n", "n", "n", "m", "m", "0", "1", "3", "-7", "256", "0.5", "2.0", "0.1", "True"});
    const std::string_view form = among({"$+$",
                                         "$-$",
                                         "$*$",
                                         "$/$",
                                         "$//$",
                                         "$%$",
                                         "int($)**(m%5)",
                                         "$<<$",
                                         "$>>$",
                                         "$&$",
                                         "$|$",
                                         "$^$",
                                         "-$",
                                         "~$",
                                         "not$",
                                         "$<$",
                                         "$!=$>=$",
                                         "$==$",
                                         "$<=$>$",
                                         "$and$",
                                         "$or$",
                                         "$if$else$",
                                         "$not in[$,$]",
                                         "[$,$,$][$]",
                                         "max($,$)",
                                         "min([$,$,$])",
                                         "abs($)",
                                         "ceil($)",
                                         "floor($)",
                                         "int($)",
                                         "float($)",
                                         "ceil_div($,$)",
                                         "ceil(log2($))",
                                         "floor(($%99999)**0.5)",
                                         "sum(i*$for i in range(m%9)if$)",
                                         "all($%i for i in[2,$])",
                                         "any([$//i for i in range(3,m%3-2,-1)])",
                                         "len([$]+([$]if$else[]))",
                                         "max(i-j for i in[$,1]for j in[i,$])",
                                         "$if label in['a','web']else$",
                                         "label<'b'or$"});
    std::string text;
    for (const char c : form) text += c == '$' ? " (" + rule(among({0, depth - 1})) + ") " : std::string{c};
    return text;
  }

 private:
  std::mt19937_64 engine_{1};  // NOLINT(bugprone-random-generator-seed): every run tests the same rules
};

std::string outcome(const Expression& rule, std::int64_t n, std::int64_t m) {
  try {
    const Value value = rule.evaluate({{"n", {n}}, {"m", {m}}, {"label", {"web"}}});
    if (const auto* real = value.get_if<double>()) return fmt::format("{:.17g}f", *real + 0.0);
    return value.get_if<bool>() != nullptr ? std::to_string(static_cast<int>(*value.get_if<bool>())) : to_string(value);
  } catch (const Error&) {
    return "refused";
  }
}

TEST(HeaderRule, AgreesWithTheTunerOnRandomRulesAtAnySize) {
  Dice dice;
  std::vector<Expression> rules;
  std::vector<std::pair<std::int64_t, std::int64_t>> sizes{{0, 0}, {INT64_MAX, INT64_MIN}, {INT64_MIN, -1}, {49, 4}};
  while (rules.size() < 250) rules.emplace_back(dice.rule(2));
  while (sizes.size() < 200) {
    const std::int64_t n = dice.size();
    sizes.emplace_back(n, dice.size());
  }

  const std::string source =
      fmt::format(R"(#include <cstdio>
#include "tuner/header/runtime/lists.hpp"
namespace runtime = launchtune_runtime;
using runtime::Value;
void show(const Value& value) {{
  if (value.is_integer()) std::printf("%ld\n", value.integer);
  else if (value.is_valid()) std::printf("%.17gf\n", value.real + 0.0);
  else std::puts("refused");
}}
int main() {{
  const std::string_view label = "web";
  const std::int64_t sizes[][2] = {{{}}};
  for (const auto& pair : sizes) {{ const std::int64_t n = pair[0], m = pair[1];
{}  }}
}})",
                  join(sizes, ",",
                       [](const auto& pair) {
                         return fmt::format("{{{},{}}}", cpp::literal({pair.first}), cpp::literal({pair.second}));
                       }),
                  join(rules, "", [](const Expression& rule) { return "show(" + cpp::rule(rule, operands) + ");\n"; }));
  const std::string output =
      output_of({"g++", "-std=c++17", "-ftrapv", "-I" + source_folder().string()}, Scratch(), source);
  ASSERT_EQ(output.find("failed"), std::string::npos) << output.substr(0, 2000);

  std::istringstream lines(output);
  std::size_t refused = 0;
  for (const auto& [n, m] : sizes) {
    for (const Expression& rule : rules) {
      std::string line;
      std::getline(lines, line);
      ASSERT_EQ(line, outcome(rule, n, m)) << rule.canonical_text() << " at n=" << n << " m=" << m;
      refused += line == "refused" ? 1 : 0;
    }
  }
  EXPECT_LT(refused, rules.size() * sizes.size() / 2);
}

TEST(HeaderRule, RefusesWhatItCouldOnlyGetWrong) {
  for (const char* text : {"[n, m] in [[1, 2]]", "len(label + 'x')", "int(label)", "'w' in label", "([1] * n)[0]"}) {
    EXPECT_THAT(error_of([&] { cpp::rule(Expression(text, {"spec.toml", 7}), operands); }),
                ::testing::StartsWith("spec.toml:7: "))
        << text;
  }
}

TEST(HeaderImage, IsTheMeasuredCubinElseTheNewestPtxThatRuns) {
  const std::vector<launchtune_runtime::Image> images{
      {0, {75, 0, true}}, {0, {90, 0, true}}, {0, {90}}, {1, {80}}, {0, {100, 'a', true}}};
  const auto place_for = [&](int code, int arch) {
    const auto* image = image_for(images, code, arch);
    return image != nullptr ? image - images.data() : -1;
  };
  EXPECT_THAT((std::array{place_for(0, 90), place_for(0, 120), place_for(0, 86), place_for(0, 70), place_for(1, 86),
                          place_for(1, 90)}),
              ::testing::ElementsAre(2, 1, 0, -1, 3, -1));
}

TEST(HeaderName, IsAnIdentifierOfItsOwnWhateverTheUserWrote) {
  cpp::Scope scope("select");
  std::vector<std::string> words;
  for (const char* name : {"tile", "class", "class_", "select", "len(x)", "len_x", "größe", "2d", "", "_X", "tile"})
    words.push_back(scope[name]);
  EXPECT_EQ(join(words, " "), "tile class_ class_2 select_ len_x len_x_ gr_e x2d x x_X tile");
}

}  // namespace
}  // namespace lt::testing
