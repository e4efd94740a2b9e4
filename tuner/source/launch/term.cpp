#include "tuner/source/launch/term.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "drivers/system/text.hpp"
#include "tuner/source/syntax/tokens.hpp"

namespace lt::cxx::host {
namespace {

constexpr double largest_exact = 0x1p53;

using Assumptions = std::map<std::string_view, double>;  // by key

std::int64_t whole(double number) { return static_cast<std::int64_t>(number); }
double truth(bool holds) { return holds ? 1 : 0; }

// Those with one operand ignore the second.
const std::map<std::string_view, double (*)(double, double)>& arithmetic() {
  static const std::map<std::string_view, double (*)(double, double)> table{
      {"+", [](double a, double b) { return a + b; }},
      {"-", [](double a, double b) { return a - b; }},
      {"*", [](double a, double b) { return a * b; }},
      {"/", [](double a, double b) { return a / b; }},
      {"//", [](double a, double b) { return std::trunc(a / b); }},
      {"%", [](double a, double b) { return std::fmod(a, b); }},
      {"<<", [](double a, double b) { return a * std::exp2(b); }},
      {">>", [](double a, double b) { return std::floor(a / std::exp2(b)); }},
      {"&", [](double a, double b) { return static_cast<double>(whole(a) & whole(b)); }},
      {"|", [](double a, double b) { return static_cast<double>(whole(a) | whole(b)); }},
      {"<", [](double a, double b) { return truth(a < b); }},
      {">", [](double a, double b) { return truth(a > b); }},
      {"<=", [](double a, double b) { return truth(a <= b); }},
      {">=", [](double a, double b) { return truth(a >= b); }},
      {"==", [](double a, double b) { return truth(a == b); }},
      {"!=", [](double a, double b) { return truth(a != b); }},
      {"and", [](double a, double b) { return truth(a != 0 && b != 0); }},
      {"or", [](double a, double b) { return truth(a != 0 || b != 0); }},
      {"min", [](double a, double b) { return std::min(a, b); }},
      {"max", [](double a, double b) { return std::max(a, b); }},
      {"ceil_div", [](double a, double b) { return std::ceil(a / b); }},
      {"ceil", [](double a, double) { return std::ceil(a); }},
      {"floor", [](double a, double) { return std::floor(a); }},
      {"int", [](double a, double) { return std::trunc(a); }}};
  return table;
}

std::optional<double> evaluate(const Term& term, const Assumptions& assumed) {
  if (const auto found = assumed.find(term.key); found != assumed.end()) return found->second;
  if (term.kind == Term::Kind::number) return term.number;
  if (term.operands.empty() || term.kind == Term::Kind::shape) return std::nullopt;
  const std::optional<double> first = evaluate(term.operands.front(), assumed);
  if (!first || term.kind == Term::Kind::variable) return first;
  if (term.is("if")) return evaluate(term.operands.at(*first != 0 ? 1 : 2), assumed);
  const std::optional<double> second = term.operands.size() > 1 ? evaluate(term.operands[1], assumed) : first;
  if (!second) return std::nullopt;
  const double result = arithmetic().at(term.text)(*first, *second);
  return std::abs(result) < largest_exact ? std::optional(result) : std::nullopt;
}

bool is_made_of_numbers(const Term& term) {
  return term.kind == Term::Kind::number || (term.kind == Term::Kind::operation && !term.operands.empty() &&
                                             std::ranges::all_of(term.operands, is_made_of_numbers));
}

Term plain_operation(std::string_view operation, std::vector<Term> operands) {
  const bool gives_integer = among(operation, "// < > <= >= == != and or ceil_div ceil floor int");
  const bool is_float = !gives_integer && std::ranges::any_of(operands, &Term::is_float);
  std::string key = fmt::format("{}({})", operation, join(operands, ",", &Term::key));
  return {.kind = Term::Kind::operation,
          .text = std::string(operation),
          .operands = std::move(operands),
          .is_float = is_float,
          .key = std::move(key)};
}

// `term` and, for as long as they are among `operations`, its operands.
void collect_through(const Term& term, std::string_view operations, std::vector<const Term*>& parts) {
  parts.push_back(&term);
  if (term.kind != Term::Kind::operation || !among(term.text, operations)) return;
  for (const Term& operand : term.operands) collect_through(operand, operations, parts);
}

// Trying values tells the many idioms apart more surely than their forms would.
bool rounds_up(const Term& term, const Term& dividend, const Term& divisor) {
  constexpr double any_divisor = 48;
  const double by = constant_of(divisor).value_or(any_divisor);
  if (by < 2 || by != std::floor(by) || dividend.key == divisor.key) return false;
  return std::ranges::all_of(std::array{1.0, by, by + 1, 7 * by - 1, 0x1p24 * by + 1}, [&](double sample) {
    return evaluate(term, {{dividend.key, sample}, {divisor.key, by}}) == std::ceil(sample / by);
  });
}

Term as_integer(Term term) {
  term.is_float = false;
  return term.kind == Term::Kind::number ? number_term(term.number) : term;
}

std::optional<Term> as_ceil_div(const Term& term) {
  std::vector<const Term*> divisions;
  collect_through(term, "+ if ceil int", divisions);
  for (const Term* part : divisions) {
    const Term* division = &definition_of(*part);
    if (!division->is("/") && !division->is("//")) continue;
    std::vector<const Term*> dividends;
    collect_through(division->operands[0], "+ -", dividends);
    for (const Term* dividend : dividends) {
      const Term& divisor = division->operands[1];
      if (rounds_up(term, *dividend, divisor)) return plain_operation("ceil_div", {*dividend, as_integer(divisor)});
    }
  }
  return std::nullopt;
}

// `a < b ? a : b`, as the usual macros write it.
std::optional<Term> as_extreme(const Term& term) {
  if (!term.is("if") || !among(term.operands[0].text, "< > <= >=")) return std::nullopt;
  const std::vector<Term>& sides = term.operands[0].operands;
  const bool takes_left = sides[0].key == term.operands[1].key && sides[1].key == term.operands[2].key;
  const bool takes_right = sides[1].key == term.operands[1].key && sides[0].key == term.operands[2].key;
  if (!takes_left && !takes_right) return std::nullopt;
  return plain_operation(term.operands[0].text.starts_with('<') == takes_left ? "min" : "max", sides);
}

}  // namespace

Term unknown_term(std::string key) { return {.key = std::move(key)}; }

Term number_term(double number, bool is_float) {
  if (std::isnan(number) || std::abs(number) >= largest_exact) return unknown_term(fmt::format("{}", number));
  std::string text = is_float ? fmt::format("{}", number) : std::to_string(whole(number));
  if (is_float && text.find_first_of(".e") == std::string::npos) text += ".0";
  return {.kind = Term::Kind::number, .text = text, .number = number, .is_float = is_float, .key = text};
}

Term variable_term(std::string_view name, const void* identity, Term value) {
  std::string key = is_made_of_numbers(value) ? fmt::format("{}={}", identity, value.key) : value.key;
  const bool is_float = value.is_float;
  return {.kind = Term::Kind::variable,
          .text = std::string(name),
          .operands = {std::move(value)},
          .is_float = is_float,
          .key = std::move(key)};
}

Term operation_term(std::string_view operation, std::vector<Term> operands) {
  const Term term = plain_operation(operation, std::move(operands));
  return as_ceil_div(term).value_or(as_extreme(term).value_or(term));
}

Term shape_term(std::vector<Term> axes) {
  axes.resize(3, number_term(1));
  Term shape = plain_operation("dim3", std::move(axes));
  shape.kind = Term::Kind::shape;
  return shape;
}

Term axis_of(const Term& term, std::size_t axis) {
  if (const Term& shape = definition_of(term); shape.kind == Term::Kind::shape) return shape.operands.at(axis);
  return axis == 0 ? term : number_term(1);
}

const Term& definition_of(const Term& term) {
  const Term* defined = &term;
  while (defined->kind == Term::Kind::variable) defined = &defined->operands.front();
  return *defined;
}

std::optional<double> constant_of(const Term& term) { return evaluate(term, {}); }

}  // namespace lt::cxx::host
