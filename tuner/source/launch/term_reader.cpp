#include "tuner/source/launch/term_reader.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "drivers/system/text.hpp"
#include "tuner/model/spec/signature.hpp"

namespace lt::cxx::host {
namespace {

// From the loosest to the tightest.
constexpr std::array<std::string_view, 9> binary_operators{
    "||", "&&", "|", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

int precedence_of(std::string_view symbol) {
  const auto* level = std::ranges::find_if(binary_operators, [&](std::string_view all) { return among(symbol, all); });
  return level == binary_operators.end() ? -1 : static_cast<int>(level - binary_operators.begin());
}

// The same text in the same function is taken for the same value, as `image.width` usually is.
Term opaque(Tokens tokens, const Place& place) {
  return unknown_term(fmt::format("{}:{}", static_cast<const void*>(place.function), join(tokens, " ", &Token::text)));
}

Term literal(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '\'');
  const bool is_float = !starts_with_any(digits, "0x 0X") && digits.find_first_of(".eE") != std::string::npos;
  if (is_float) return number_term(std::strtod(digits.c_str(), nullptr), true);
  const bool is_binary = starts_with_any(digits, "0b 0B");
  return number_term(
      static_cast<double>(std::strtoull(digits.c_str() + (is_binary ? 2 : 0), nullptr, is_binary ? 2 : 0)));
}

Term combined(std::string_view symbol, Term left, Term right) {
  if (symbol == "/" && !left.is_float && !right.is_float) symbol = "//";
  if (symbol == "&&") symbol = "and";
  if (symbol == "||") symbol = "or";
  return operation_term(symbol, {std::move(left), std::move(right)});
}

// Such a helper often lies in a header that is not the user's.
bool is_called_ceil_div(std::string_view name) {
  std::string letters;
  for (const char c : name) {
    if (c != '_') letters += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return among(letters, "ceildiv divceil divup idivup cdiv divroundup divideroundup ceildivide");
}

// What a function returns, if it does so in one place.
Tokens returned_by(const Unit& function) {
  const Tokens tokens = function.tokens;
  const auto is_return = [](const Token& token) { return token == "return"; };
  if (std::ranges::count_if(tokens, is_return) != 1) return {};
  const Tokens rest = std::span(std::ranges::find_if(tokens, is_return) + 1, tokens.end());
  return rest.slice(0, rest.find(";"));
}

}  // namespace

Term TermReader::read(Tokens tokens, const Place& place) {
  if (is_exhausted()) return opaque(tokens, place);
  if (const std::size_t question = tokens.find("?"); question < tokens.size()) {
    const std::size_t colon = tokens.find(":", question);
    return operation_term(
        "if",
        read_each({tokens.slice(0, question), tokens.slice(question + 1, colon), tokens.slice(colon + 1)}, place));
  }
  Cursor cursor{tokens, place};
  const Term term = binary(cursor, 0);
  return cursor.has_failed || !cursor.rest.empty() ? opaque(tokens, place) : term;
}

std::vector<Term> TermReader::read_each(const std::vector<Tokens>& list, const Place& place) {
  std::vector<Term> terms;
  terms.reserve(list.size());
  for (const Tokens tokens : list) terms.push_back(read(tokens, place));
  return terms;
}

Term TermReader::binary(Cursor& cursor, int least_precedence) {
  Term left = unary(cursor);
  while (!cursor.has_failed) {
    const bool shifts_right = cursor.rest[0] == ">" && cursor.rest[1] == ">";
    const std::string_view symbol = shifts_right ? ">>" : cursor.rest[0].text;
    const int precedence = precedence_of(symbol);
    if (precedence < least_precedence) break;
    cursor.skip(shifts_right ? 2 : 1);
    Term right = binary(cursor, precedence + 1);
    left = combined(symbol, std::move(left), std::move(right));
  }
  return left;
}

Term TermReader::unary(Cursor& cursor) {
  const Tokens tokens = cursor.rest;
  if (tokens.empty() || is_exhausted()) {
    cursor.has_failed = true;
    return {};
  }
  if (tokens[0].is_any("+ - ! ~")) {
    cursor.skip(1);
    Term operand = unary(cursor);
    if (tokens[0] == "!") return operation_term("==", {std::move(operand), number_term(0)});
    return combined(tokens[0] == "+" ? "+" : "-", number_term(tokens[0] == "~" ? -1 : 0), std::move(operand));
  }
  if (tokens[0] == "(" && is_type(tokens.inside(0), cursor.place)) {
    cursor.skip(tokens.after(0));
    return converted(unary(cursor), tokens.inside(0), cursor.place);
  }
  Term term = primary(cursor);
  while (cursor.rest[0].is_any(". -> [ (")) {
    const Token& member = cursor.rest[1];
    const bool is_member = cursor.rest[0].is_any(". ->");
    cursor.skip(is_member ? 2 : cursor.rest.after(0));
    if (is_member && member.is_any("x y z") && definition_of(term).kind == Term::Kind::shape) {
      term = axis_of(term, static_cast<std::size_t>(member.text.front() - 'x'));
    } else if (is_member && member == "multiProcessorCount") {
      term = operation_term("sm_count", {});
    } else {
      term = opaque(tokens.slice(0, tokens.size() - cursor.rest.size()), cursor.place);
    }
  }
  return term;
}

Term TermReader::primary(Cursor& cursor) {
  const Tokens tokens = cursor.rest;
  if (tokens[0].is_name() || tokens[0] == "::") return named(cursor);
  const std::size_t group = tokens[0].is_word() && !tokens[0].is_any("true false") ? tokens.find("( {") : 0;
  cursor.skip(tokens.after(group));
  if (tokens[0].kind == Token::Kind::number) return literal(tokens[0].text);
  if (tokens[0].is_any("true false")) return number_term(tokens[0] == "true" ? 1 : 0);
  if (tokens[0] == "sizeof") return size_of(tokens.inside(group), cursor.place);
  const Tokens type = tokens[0] == "static_cast" ? template_parameters_at(tokens, 0) : tokens.slice(0, group);
  if (is_type(type, cursor.place)) return converted(read(tokens.inside(group), cursor.place), type, cursor.place);
  const std::vector<Tokens> items = tokens.inside(0).split_at_commas();
  if (tokens[0] == "{" && items.size() > 1) return shape_term(read_each(items, cursor.place));
  cursor.has_failed = cursor.has_failed || !tokens[0].is_any("( {");
  return read(tokens.inside(0), cursor.place);
}

Term TermReader::named(Cursor& cursor) {
  const Tokens tokens = cursor.rest;
  std::size_t last = tokens[0] == "::" ? 1 : 0;
  while (tokens[last + 1] == "::") last += 2;
  const std::string_view name = tokens[last].text;
  const bool is_variable = host_.macro_named(name) != nullptr || host_.declaration_of(name, cursor.place);
  const std::size_t opener = tokens[last + 1] == "<" && !is_variable ? tokens.after_angles(last + 1) : last + 1;
  if (!tokens[opener].is_any("( {")) {
    cursor.skip(last + 1);
    return value_of(name, cursor.place);
  }
  cursor.skip(tokens.after(opener));
  if (const Tokens type = tokens.slice(0, opener); is_type(type, cursor.place))
    return converted(read(tokens.inside(opener), cursor.place), type, cursor.place);
  const Term result = call(name, {.place = cursor.place,
                                  .template_arguments = tokens.slice(last + 2, opener - 1).split_at_commas(),
                                  .arguments = tokens.inside(opener).split_at_commas(),
                                  .gives_a_value = true});
  return result.kind == Term::Kind::unknown ? opaque(tokens.slice(0, tokens.after(opener)), cursor.place) : result;
}

Term TermReader::call(std::string_view name, const Call& call) {
  const std::size_t count = call.arguments.size();
  const auto built_in = [&](std::string_view operation) {
    return operation_term(operation, read_each(call.arguments, call.place));
  };
  if (among(name, "dim3 make_uint3")) return shape_term(read_each(call.arguments, call.place));
  if (count == 2 && is_called_ceil_div(name)) return built_in("ceil_div");
  if (count == 2 && among(name, "min max MIN MAX")) return built_in(among(name, "min MIN") ? "min" : "max");
  if (count == 1 && among(name, "ceil ceilf floor floorf")) return built_in(name.starts_with('c') ? "ceil" : "floor");
  for (const Unit* function : host_.functions_named(name)) {
    const Tokens result = returned_by(*function);
    if (result.empty() || function->parameters.split_at_commas().size() < count) continue;
    return read(result, {function, result.begin(), std::make_shared<const Call>(call)});
  }
  return {};
}

Term TermReader::size_of(Tokens type, const Place& place) const {
  if (type.back() == "*") return number_term(sizeof(void*));
  for (const auto& name : {host_.underlying_type_at({type, place}), host_.type_at({type, place})}) {
    if (!name) continue;
    if (const std::optional<NumberType> number = parse_number_type(*name))
      return number_term(static_cast<double>(bytes_of(number->scalar)) * number->lanes);
    if (const auto known = type_bytes_.find(*name); known != type_bytes_.end())
      return number_term(static_cast<double>(known->second));
  }
  return opaque(type, place);
}

bool TermReader::is_type(Tokens tokens, const Place& place) const {
  if (tokens.empty() ||
      !std::ranges::all_of(tokens, [](const Token& token) { return token.is_word() || token == "::"; }))
    return false;
  const std::optional<std::string> type = host_.underlying_type_at({tokens, place});
  const std::optional<Declarator> declarator = host_.declaration_of(tokens[0].text, place);
  const bool is_variable = declarator && !declarator->is_alias() && !declarator->type.has("typename class");
  const std::optional<NumberType> number = parse_number_type(type.value_or(""));
  return !is_variable && number && number->lanes == 1;
}

Term TermReader::converted(Term term, Tokens type, const Place& place) const {
  const std::optional<NumberType> number = parse_number_type(host_.underlying_type_at({type, place}).value_or(""));
  if (!number) return term;
  if (!is_float(number->scalar) && term.is_float) return operation_term("int", {std::move(term)});
  term.is_float = is_float(number->scalar);
  return term;
}

}  // namespace lt::cxx::host
