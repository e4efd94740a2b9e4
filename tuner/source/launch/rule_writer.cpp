#include "tuner/source/launch/rule_writer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "drivers/system/text.hpp"
#include "tuner/source/syntax/tokens.hpp"

namespace lt::cxx::host {
namespace {

// Python's, from the loosest to the tightest.
constexpr std::array<std::string_view, 9> rule_operators{"if", "or",    "and", "< > <= >= == !=", "|",
                                                         "&",  "<< >>", "+ -", "* / // %"};
constexpr int tightest = rule_operators.size();

int binding_of(std::string_view operation) {
  const auto has_it = [&](std::string_view level) { return among(operation, level); };
  return static_cast<int>(std::ranges::find_if(rule_operators, has_it) - rule_operators.begin());
}

struct Piece {
  std::string text;
  int binding = tightest;
  std::optional<double> constant;
  std::vector<Term> host_variables;
  // A product of integers is `coefficient * factors`.
  double coefficient = 1;
  std::string factors;

  std::string within(int outer) const { return binding < outer ? "(" + text + ")" : text; }
};

Piece constant_piece(double value, bool is_float) {
  return {.text = number_term(value, is_float || value != std::floor(value)).key, .constant = value};
}

Piece product_piece(double coefficient, const std::string& factors, std::vector<Term> host_variables) {
  const std::string text = coefficient == 1 ? factors : constant_piece(coefficient, false).text + " * " + factors;
  return {text,        text.find(' ') == std::string::npos ? tightest : binding_of("*"),
          {},          std::move(host_variables),
          coefficient, factors};
}

void add_factors(const Term& term, std::vector<const Term*>& factors) {
  if (!term.is("*")) return factors.push_back(&term);
  for (const Term& operand : term.operands) add_factors(operand, factors);
}

// Takes the factors of `product` out of `factors`, if they are all there.
bool take_factors(const Term& product, std::vector<const Term*>& factors) {
  std::vector<const Term*> wanted;
  add_factors(product, wanted);
  std::vector<const Term*> left = factors;
  for (const Term* factor : wanted) {
    const auto found = std::ranges::find(left, factor->key, &Term::key);
    if (found == left.end()) return false;
    left.erase(found);
  }
  factors = std::move(left);
  return true;
}

class RuleWriter {
 public:
  explicit RuleWriter(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  std::optional<Piece> write(const Term& term) const {
    if (term.kind == Term::Kind::number) return constant_piece(term.number, term.is_float);
    if (auto name = name_of(term)) return Piece{*std::move(name)};
    if (term.kind == Term::Kind::variable) {
      std::optional<Piece> value = write(term.operands.front());
      return value || term.text.empty() ? value : Piece{.text = term.text, .host_variables = {term}};
    }
    if (term.kind != Term::Kind::operation) return std::nullopt;
    if (term.operands.empty()) return Piece{term.text};
    return term.is("if") ? choice(term) : term.is("*") ? product(term) : operation(term);
  }

 private:
  std::optional<std::string> name_of(const Term& term) const {
    for (const Term* inner = &term; inner->kind == Term::Kind::variable; inner = &inner->operands.front()) {
      if (const auto own = vocabulary_.variables.find(inner->text); own != vocabulary_.variables.end())
        return own->second;
    }
    const auto alias = std::ranges::find(vocabulary_.aliases, term.key, [](const Alias& one) { return one.term.key; });
    return alias != vocabulary_.aliases.end() ? std::optional(alias->name) : std::nullopt;
  }

  std::optional<Piece> divisor(const Term& term) const {
    for (const Alias& alias : vocabulary_.aliases) {
      const bool is_equal =
          term.kind == Term::Kind::number && term.number > 1 && constant_of(alias.term) == term.number;
      if (alias.matches_literals && is_equal) return Piece{alias.name};
    }
    return write(term);
  }

  std::optional<Piece> choice(const Term& term) const {
    const std::optional<Piece> condition = write(term.operands[0]);
    if (!condition || !condition->host_variables.empty()) return std::nullopt;
    if (condition->constant) return write(term.operands[*condition->constant != 0 ? 1 : 2]);
    const std::optional<Piece> yes = write(term.operands[1]);
    const std::optional<Piece> no = write(term.operands[2]);
    if (!yes || !no) return std::nullopt;
    return joined(fmt::format("{} if {} else {}", yes->within(1), condition->within(1), no->text), 0, *yes, *no);
  }

  std::optional<Piece> product(const Term& term) const {
    std::vector<const Term*> factors;
    add_factors(term, factors);
    std::vector<std::string> texts;
    for (const Alias& alias : vocabulary_.aliases) {
      const Term& value = definition_of(alias.term);
      if (value.is("*") && value.key == alias.term.key && take_factors(value, factors)) texts.push_back(alias.name);
    }
    double coefficient = 1;
    std::vector<Term> host_variables;
    for (const Term* factor : factors) {
      const std::optional<Piece> piece = write(*factor);
      if (!piece) return std::nullopt;
      coefficient *= piece->constant.value_or(piece->coefficient);
      if (!piece->constant) texts.push_back(piece->factors.empty() ? piece->within(tightest) : piece->factors);
      std::ranges::copy(piece->host_variables, std::back_inserter(host_variables));
    }
    if (texts.empty()) return constant_piece(coefficient, term.is_float);
    return product_piece(coefficient, join(texts, " * "), std::move(host_variables));
  }

  std::optional<Piece> operation(const Term& term) const {
    const bool divides = among(term.text, "/ // ceil_div");
    std::optional<Piece> left = write(term.operands.front());
    const std::optional<Piece> right = term.operands.size() == 1 ? left
                                       : divides                 ? divisor(term.operands[1])
                                                                 : write(term.operands[1]);
    if (!left || !right) return std::nullopt;
    if (left->constant && right->constant) {
      const std::optional<double> value = constant_of(term);
      return value ? std::optional(constant_piece(*value, term.is_float)) : std::nullopt;
    }
    if (divides && right->constant == 1) return left;
    if (divides && !left->factors.empty() && right->constant && std::fmod(left->coefficient, *right->constant) == 0)
      return product_piece(left->coefficient / *right->constant, left->factors, left->host_variables);
    const int binding = binding_of(term.text);
    if (binding == tightest) {
      const std::string second = term.operands.size() > 1 ? ", " + right->text : "";
      return joined(fmt::format("{}({}{})", term.text, left->text, second), binding, *left, *right);
    }
    // Python chains comparisons.
    const int left_binding = binding == binding_of("<") ? binding + 1 : binding;
    return joined(fmt::format("{} {} {}", left->within(left_binding), term.text, right->within(binding + 1)), binding,
                  *left, *right);
  }

  static Piece joined(std::string text, int binding, const Piece& a, const Piece& b) {
    Piece piece{.text = std::move(text), .binding = binding, .host_variables = a.host_variables};
    std::ranges::copy(b.host_variables, std::back_inserter(piece.host_variables));
    return piece;
  }

  const Vocabulary& vocabulary_;
};

}  // namespace

std::optional<WrittenRule> write_rule(const Term& term, const Vocabulary& vocabulary) {
  std::optional<Piece> piece = RuleWriter(vocabulary).write(term);
  if (!piece) return std::nullopt;
  return WrittenRule{std::move(piece->text), piece->constant.has_value(), std::move(piece->host_variables)};
}

}  // namespace lt::cxx::host
