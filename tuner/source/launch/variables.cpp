#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/source/launch/term_reader.hpp"
#include "tuner/source/lookup.hpp"

// What a variable of the host code holds at a place: its first value, and then each assignment before that place.
namespace lt::cxx::host {
namespace {

constexpr std::string_view assignments = "= += -= *= /= <<= ++ --";

Term unknown_at(const Token* token) { return unknown_term(fmt::format("{}", static_cast<const void*>(token))); }

// From a variable's name to the end of its function.
Tokens rest_from(const Place& place) { return std::span(place.at, place.function->tokens.end()); }

// The index of the operator in `n = 1` or `grid.x = 1`.
std::size_t operator_index(Tokens from_name) { return from_name[1] == "." && from_name[2].is_any("x y z") ? 3 : 1; }

bool gives_address(const Token* name) { return name[-1] == "&" && name[-2].is_any("( , )"); }

bool changes(const Place& place) {
  const Tokens rest = rest_from(place);
  if (place.at[-1].is_any(". -> :: *")) return false;
  return rest[operator_index(rest)].is_any(assignments) || (rest[1] == ">" && rest[2] == ">=") ||
         place.at[-1].is_any("++ --") || gives_address(place.at);
}

bool encloses(const Token* bracket, const Token* token) { return bracket < token && token < bracket + bracket->extent; }

// Whether a statement runs on the way to a later place.
struct Reach {
  bool is_certain = false;
  std::optional<Tokens> condition;  // where that alone decides
};

Reach reach_of(Place statement, const Token* later) {
  if (statement.at[-1].is_any("++ --")) --statement.at;
  std::vector<const Token*> brackets = brackets_around(statement);
  std::erase_if(brackets, [&](const Token* bracket) { return encloses(bracket, later); });
  const bool is_guarded = statement.at[-1].is_any(") else");
  if (brackets.empty() && !is_guarded) return {.is_certain = true};
  if (brackets.size() + (is_guarded ? 1 : 0) > 1) return {};
  const std::optional<Tokens> condition =
      condition_before("if", is_guarded ? statement : statement.moved_to(brackets.front()));
  return {.condition = condition && condition->begin()[-3] != "else" ? condition : std::nullopt};
}

}  // namespace

Term TermReader::value_of(std::string_view name, const Place& place) {
  if (const Define* macro = host_.macro_named(name)) return variable_term(name, macro, read(macro->body, place));
  const std::optional<Declarator> variable = host_.declaration_of(name, place);
  if (!variable) return variable_term(name, nullptr, unknown_term(std::string(name)));
  Term value = current_value(*variable, place);
  // A helper's parameter is only another name, so that 256 stays a literal.
  const bool is_renamed = variable->parameter && place.call && place.call->gives_a_value;
  return is_renamed ? value : variable_term(name, variable->name, std::move(value));
}

Term TermReader::typed(const Declarator& variable, Term value, const Place& place) const {
  if (!variable.type.has("dim3")) return converted(std::move(value), variable.type, place);
  const bool is_unknown = value.kind == Term::Kind::unknown;
  std::vector<Term> axes;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Term extent = is_unknown ? unknown_term(value.key + "xyz"[axis]) : axis_of(value, axis);
    if (extent.is_float) extent = operation_term("int", {std::move(extent)});
    // So that `block.x` is known for the block wherever it is read.
    const bool needs_identity = extent.kind == Term::Kind::number && extent.number != 1;
    axes.push_back(needs_identity ? variable_term("", variable.name, std::move(extent)) : extent);
  }
  return shape_term(std::move(axes));
}

Term TermReader::first_value(const Declarator& variable, const Place& place) {
  if (variable.parameter) {
    const std::optional<Placed> given = host_.argument_for(variable.name->text, place);
    return given ? read(given->tokens, given->place) : unknown_at(variable.name);
  }
  const bool is_local = variable.scope_end != nullptr;
  // Some other function sets such a global.
  if (!is_local && variable.value.empty()) return unknown_at(variable.name);
  const Place there = place.moved_to(is_local ? variable.name : place.function->tokens.begin());
  const std::vector<Tokens> items = variable.value.split_at_commas();
  if (variable.type.has("dim3") && items.size() != 1) return shape_term(read_each(items, there));
  return items.size() == 1 && !variable.tokens.has("[ *") ? read(variable.value, there) : unknown_at(variable.name);
}

Term TermReader::current_value(const Declarator& variable, const Place& place) {
  if (is_exhausted()) return unknown_at(variable.name);
  const Tokens function = place.function->tokens;
  const bool is_inside = function.begin() <= variable.name && variable.name < function.end();
  const Token* const first = is_inside ? variable.name : place.function->name;
  for (const Token* token = place.at; !variable.is_const() && token > first + 1;) {
    const Place change = place.moved_to(--token);
    if (*token != variable.name->text || !changes(change) || !is_likely_compiled(host_.program(), *token, *place.at))
      continue;
    // An inner block may declare a namesake.
    const std::optional<Declarator> meant = host_.declaration_of(token->text, place.moved_to(token + 1));
    if (!meant || meant->name != variable.name) continue;

    const Reach reach = reach_of(change, place.at);
    Term value = assigned_value(variable, change);
    if (reach.is_certain && !gives_address(token)) return value;
    Term before = current_value(variable, change);
    // What an option or a file may replace is the program's default.
    const bool is_input = definition_of(value).kind == Term::Kind::unknown && (token[1] == "=" || gives_address(token));
    if (is_input && constant_of(before) > 0) return before;
    if (!reach.condition || is_input || before.kind == Term::Kind::shape)
      return typed(variable, unknown_at(token), place);
    return operation_term("if", {read(*reach.condition, change), std::move(value), std::move(before)});
  }
  return typed(variable, first_value(variable, place), place);
}

Term TermReader::assigned_value(const Declarator& variable, const Place& change) {
  const Tokens rest = rest_from(change);
  const std::size_t index = operator_index(rest);
  const Token& sign = change.at[-1].is_any("++ --") ? change.at[-1] : rest[index];
  const bool is_in_loop_head = brackets_around(change).size() > 1 && *brackets_around(change).back() == "(";
  if (!sign.is_any(assignments) || is_in_loop_head) return typed(variable, unknown_at(change.at), change);

  Term value = sign.is_any("++ --") ? number_term(1) : read(rest.slice(index + 1, rest.find("; ,", index)), change);
  if (sign == "=" && index == 1) return typed(variable, std::move(value), change);
  Term whole = current_value(variable, change);
  if (index > 1 && whole.kind != Term::Kind::shape) return whole;
  Term& part = index == 1 ? whole : whole.operands.at(static_cast<std::size_t>(rest[2].text.front() - 'x'));
  const std::string_view operation = sign == "/=" ? "//" : sign.text.substr(0, sign.text.size() - 1);
  part = sign == "=" ? value : operation_term(operation, {part, value});
  return typed(variable, index == 1 ? whole : shape_term(whole.operands), change);
}

}  // namespace lt::cxx::host
