#include <algorithm>

#include "tuner/source/syntax/outline.hpp"

namespace lt::cxx {
namespace {

using Kind = Unit::Kind;

// As in `struct ALIGN(16) Pixel`, `float tile[4] ALIGN(16);` and `__global__ void BOUNDS(256) add(...)`.
bool is_attribute_macro(const Program& program, Tokens tokens, std::size_t i) {
  const Token& next = tokens[tokens.after(i + 1)];
  const bool macro =
      !program.defines_of(tokens[i].text).empty() || is_in_capitals(tokens[i].text) || tokens[i].text.starts_with("__");
  const bool trails = i >= 2 && (tokens[i - 1].is_name() || tokens[i - 1] == "]") && next.is_any("; , =");
  const bool leads = next.is_word() && !next.is_any("const noexcept override final try requires");
  return macro && (leads || trails || tokens[i - 1].is_any("struct class union :"));
}

struct Head {
  std::size_t end = 0;
  const Token* function = nullptr;
  bool specialises = false;
};

Head read_head(const Program& program, Tokens tokens, std::size_t i) {
  for (; i < tokens.size() && !tokens[i].is_any("; = {"); i = tokens.after_angles(i)) {
    if (tokens[i] == "operator") {
      return {tokens.find("( ;", i + (tokens[i + 1] == "(" ? 3 : 1)), &tokens[i]};
    }
    if (!tokens[i].is_name()) continue;
    const std::size_t next = tokens[i + 1] == "<" ? tokens.after_angles(i + 1) : i + 1;
    if (tokens[next] != "(" || tokens[next + 1].is_any("* &") || is_attribute_macro(program, tokens, i)) continue;
    const Token::Kind first = tokens[next + 1].kind;
    const bool initialiser = first == Token::Kind::number || first == Token::Kind::literal || tokens[next + 1] == "-";
    if (initialiser && tokens[tokens.after(next)].is_any("; ,")) return {next};
    return {next, &tokens[i], next > i + 1};
  }
  return {std::min(i, tokens.size())};
}

std::size_t function_end(Tokens tokens, std::size_t i) {
  bool in_initialisers = false;
  for (; i < tokens.size() && tokens[i] != ";"; i = tokens.after(i)) {
    in_initialisers = in_initialisers || tokens[i] == ":";
    const bool initialiser = in_initialisers && (tokens[i - 1].is_name() || tokens[i - 1] == ">");
    if (tokens[i] == "{" && !initialiser && !tokens[tokens.after(i)].is_any("catch {")) return tokens.after(i);
  }
  return i + 1;
}

void read_function(Unit& unit, Tokens rest, const Head& head) {
  const auto name = static_cast<std::size_t>(head.function - rest.begin());
  const std::size_t start = name - (rest[name - 1] == "~" ? 1 : 0);
  unit.name = head.function;
  unit.parameters = rest.inside(head.end);
  unit.has_body = rest.back() == "}";
  unit.extends = unit.extends || head.specialises || rest[start - 1] == "::";
  const bool guide = name == 0 && rest[rest.after(head.end)] == "->";
  unit.kind = guide || rest[0] == "typedef" ? Kind::alias : Kind::function;
}

void read_type(Unit& unit, Tokens rest, std::size_t key, bool in_class) {
  const std::size_t body = unit.head.size();
  const Tokens title = unit.head.slice(key, unit.head.find(":", key));
  for (std::size_t i = 0; i < title.size(); i = title.after_angles(i)) {
    if (title[i].is_name() && title[i] != "final" && title[i + 1] != "(") unit.name = &title[i];
    unit.extends = unit.extends || title[i].is_any("< ::");
  }
  unit.has_body = rest[body] == "{";
  unit.declarators = parse_declaration(rest);
  const bool is_object = !unit.declarators.empty() && !unit.head.has("typedef");
  const bool is_enum = rest[key] == "enum";
  const bool is_anonymous = !is_enum && unit.name == nullptr && unit.declarators.empty();
  unit.kind = in_class && (is_object || is_anonymous) ? Kind::field : Kind::type;
  if (!unit.has_body) return;
  if (is_enum) {
    std::ranges::copy(parse_enumerators(rest.inside(body)), std::back_inserter(unit.declarators));
  } else {
    unit.members = rest.inside(body);
  }
}

void read_using(Unit& unit, Tokens rest) {
  unit.kind = rest[1] == "namespace" ? Kind::directive : Kind::alias;
  unit.declarators = parse_declaration(rest);
  if (rest[0] == "namespace") unit.name = &rest[1];
  if (rest[0] == "using" && unit.kind == Kind::alias && unit.declarators.empty()) {
    unit.name = &unit.head.back();
    unit.extends = true;
  }
}

void read_variables(Unit& unit, Tokens rest, bool in_class) {
  unit.declarators = parse_declaration(rest);
  if (unit.head.has("typedef")) {
    unit.kind = Kind::alias;
  } else if (in_class && !unit.head.has("static friend")) {
    unit.kind = Kind::field;
  } else if (!unit.declarators.empty()) {
    unit.kind = Kind::variable;
    unit.extends = unit.extends || unit.declarators.front().tokens.has(":: <");
  }
}

}  // namespace

bool is_in_capitals(std::string_view name) {
  return name.size() > 1 && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

Unit parse_unit(const Program& program, Tokens tokens, bool in_class) {
  Unit unit;
  std::size_t first = tokens[0] == "extern" && tokens[1].kind == Token::Kind::literal ? 2 : 0;
  for (; tokens[first] == "template" && tokens[first + 1] == "<"; first = tokens.after_angles(first + 1)) {
    unit.is_template = true;
    unit.template_parameters = template_parameters_at(tokens, first);
    unit.extends = unit.template_parameters.empty();
  }
  Tokens rest = tokens.slice(first);
  const bool is_using = rest[0].is_any("using namespace concept");
  const Head head = is_using ? Head{rest.find("= ;")} : read_head(program, rest, 0);
  std::size_t end = head.function != nullptr ? function_end(rest, head.end) : rest.find(";", head.end) + 1;
  while (end < rest.size() && rest[end].kind == Token::Kind::none) ++end;
  rest = rest.slice(0, end);
  unit.tokens = tokens.slice(0, first + end);
  unit.head = rest.slice(0, head.end);

  const std::size_t key = unit.head.find("struct class union enum");
  const bool instantiates = rest[rest[0] == "extern" ? 1 : 0] == "template";
  if (is_using) {
    read_using(unit, rest);
  } else if (head.function != nullptr) {
    unit.extends = unit.extends || instantiates;
    read_function(unit, rest, head);
  } else if (rest[0] == "static_assert" || instantiates) {
    unit.kind = Kind::assertion;
  } else if (key < head.end && (parse_declaration(rest).empty() || parse_declaration(rest).front().type.has("{"))) {
    read_type(unit, rest, key, in_class);
  } else {
    read_variables(unit, rest, in_class);
  }
  return unit;
}

std::vector<Tokens> Unit::own_tokens() const {
  if (members.empty()) return {tokens};
  return {std::span(tokens.begin(), members.begin()), std::span(members.end(), tokens.end())};
}

std::vector<std::string_view> Unit::names() const {
  std::vector<std::string_view> all;
  if (name != nullptr) all.push_back(name->text);
  for (const Declarator& declarator : declarators) all.push_back(declarator.name->text);
  return all;
}

}  // namespace lt::cxx
