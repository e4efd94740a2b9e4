#include "tuner/source/launch/host_program.hpp"

#include <algorithm>

#include "tuner/source/device_code.hpp"
#include "tuner/source/lookup.hpp"

namespace lt::cxx::host {
namespace {

constexpr int deepest_wrapper = 4;
constexpr std::size_t most_chains = 32;
constexpr int most_type_steps = 64;
constexpr std::string_view storage_words = "const constexpr static volatile extern typedef __restrict__ __restrict";

// Some editors write `<< <` and `>> >`.
std::size_t after_launch_opener(Tokens tokens, std::size_t i) {
  if (tokens[i] == "<<<") return i + 1;
  return tokens[i] == "<<" && tokens[i + 1] == "<" ? i + 2 : i;
}

std::size_t launch_closer(Tokens tokens, std::size_t i) {
  const auto closes = [&] {
    return tokens[i] == ">" && tokens[i + 1] == ">" && tokens[i + 2] == ">" && tokens[i + 3] == "(";
  };
  while (i < tokens.size() && tokens[i] != ";" && !closes()) i = tokens.after(i);
  return i;
}

std::optional<std::size_t> index_of(std::string_view name, const std::vector<Tokens>& parameters) {
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Token* own = parse_parameter(parameters[index]).name;
    if (own != nullptr && *own == name) return index;
  }
  return std::nullopt;
}

Tokens type_of_literal(std::string_view number) {
  static const std::vector<Token> types = lex("int unsigned long float double");
  const bool is_float = number.find('.') != std::string_view::npos;
  const std::string_view suffix = number.substr(number.size() - 1);
  const std::size_t integer = among(suffix, "u U") ? 1 : among(suffix, "l L") ? 2 : 0;
  const std::size_t index = !is_float ? integer : among(suffix, "f F") ? 3 : 4;
  return Tokens(types).slice(index, index + 1);
}

// A declaration elsewhere may give defaults, so a function may get fewer arguments. A launch must tell overloads apart.
bool fits(const Call& call, const std::vector<Tokens>& parameters) {
  if (call.arguments.size() >= parameters.size()) return call.arguments.size() == parameters.size();
  return call.launch.empty() || parameters[call.arguments.size()].has("= void");
}

}  // namespace

HostProgram::HostProgram(const Source& source)
    : source_(with_calls_expanded(with_declarations_expanded(source))),
      program_(source_),
      outline_(outline_of(program_)) {
  for (const Unit& unit : outline_.units) {
    if (unit.macro != nullptr) continue;
    for (const Declarator& declarator : unit.declarators) {
      if (unit.kind != Unit::Kind::field) globals_.emplace(declarator.name->text, &declarator);
    }
    if (unit.kind != Unit::Kind::function || !unit.has_body) continue;
    for (std::size_t i = 0; i < unit.tokens.size(); ++i) {
      const Token& token = unit.tokens[i];
      if (token.is_name() && &token > unit.name && unit.tokens[i + 1].is_any("( < << <<<"))
        uses_[token.text].emplace_back(&unit, i);
    }
  }
}

std::vector<const Unit*> HostProgram::functions_named(std::string_view name) const {
  std::vector<const Unit*> functions;
  for (const Unit& unit : outline_.units) {
    if (unit.kind == Unit::Kind::function && unit.has_body && *unit.name == name) functions.push_back(&unit);
  }
  return functions;
}

std::optional<Call> HostProgram::call_at(const Unit& caller, std::size_t index, const Unit& callee) const {
  const Tokens tokens = caller.tokens;
  std::size_t first = index;
  while (tokens[first - 1] == "::" && tokens[first - 2].is_name()) first -= 2;
  const bool names_other_namespace = first < index && !callee.parent && !callee.scope.empty() &&
                                     !callee.scope.ends_with(std::string(tokens[index - 2].text) + "::");
  if (names_other_namespace) return std::nullopt;
  Call call{.place = {&caller, &tokens[first]}};
  std::size_t i = index + 1;
  if (tokens[i] == "<") {
    call.template_arguments = template_parameters_at(tokens, index).split_at_commas();
    i = tokens.after_angles(i);
  }
  if (const std::size_t start = after_launch_opener(tokens, i); start > i) {
    i = launch_closer(tokens, start);
    call.launch = tokens.slice(start, i).split_at_commas();
    i += 3;
  }
  if (tokens[i] != "(") return std::nullopt;
  call.arguments = likely_items(program_, tokens.inside(i), tokens[i]);
  if (!fits(call, likely_items(program_, callee.parameters, *callee.name))) return std::nullopt;
  return call;
}

std::vector<Call> HostProgram::calls_of(const Unit& function) const { return calls_of(function, 0); }

std::vector<Call> HostProgram::calls_of(const Unit& function, int depth) const {
  std::vector<Call> calls;
  const auto uses = uses_.find(function.name->text);
  if (uses == uses_.end() || depth > deepest_wrapper) return calls;
  for (const auto& [caller, index] : uses->second) {
    std::optional<Call> call = caller == &function ? std::nullopt : call_at(*caller, index, function);
    if (!call) continue;
    const std::vector<Call> outer = calls_of(*caller, depth + 1);
    if (outer.empty()) calls.push_back(*call);
    for (const Call& way : outer) {
      call->place.call = std::make_shared<const Call>(way);
      calls.push_back(*call);
    }
    if (calls.size() >= (depth == 0 ? 8 * most_chains : most_chains)) break;
  }
  if (depth > 0 && calls.size() > most_chains) calls.resize(most_chains);
  return calls;
}

std::optional<Declarator> HostProgram::declaration_of(std::string_view name, const Place& place) const {
  const Declarator* found = nullptr;
  for (const Declarator& local : place.function->locals) {
    const bool is_visible = *local.name == name && local.name < place.at && place.at <= local.scope_end;
    if (!is_visible || !is_likely_compiled(program_, *local.name, *place.at)) continue;
    if (found == nullptr || local.name > found->name) found = &local;
  }
  if (found != nullptr) return *found;
  const auto rank = [&](const Declarator* global) {
    return std::tuple(is_likely_compiled(program_, *global->name, *place.at), !global->value.empty(), global->name);
  };
  for (auto [global, end] = globals_.equal_range(name); global != end; ++global) {
    if (found == nullptr || rank(global->second) > rank(found)) found = global->second;
  }
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

const Define* HostProgram::macro_named(std::string_view name) const {
  const Define* found = nullptr;
  for (const Define& define : program_.defines_of(name)) {
    if (define.takes_arguments || define.body.empty()) continue;
    if (is_likely_compiled(program_, *define.name, {})) return &define;
    found = &define;
  }
  return found;
}

std::optional<Placed> HostProgram::argument_for(std::string_view name, const Place& place) const {
  const Unit& function = *place.function;
  for (const bool of_template : {false, true}) {
    const std::vector<Tokens> parameters =
        likely_items(program_, of_template ? function.template_parameters : function.parameters, *function.name);
    const std::optional<std::size_t> index = index_of(name, parameters);
    if (!index) continue;
    if (place.call) {
      const std::vector<Tokens>& given = of_template ? place.call->template_arguments : place.call->arguments;
      if (*index < given.size()) return Placed{given[*index], place.call->place};
      if (auto deduced = of_template ? deduced_type(name, place) : std::nullopt) return deduced;
    }
    const Tokens value = parse_parameter(parameters[*index]).value;
    if (!value.empty()) return Placed{value, place.moved_to(value.begin())};
  }
  return std::nullopt;
}

// From a parameter such as `const T* x` whose argument is a variable with as many stars.
std::optional<Placed> HostProgram::deduced_type(std::string_view name, const Place& place) const {
  const std::vector<Tokens> parameters = likely_items(program_, place.function->parameters, *place.function->name);
  const auto stars = [](const Declarator& declarator) {
    return std::ranges::count_if(declarator.tokens, [](const Token& token) { return token.is_any("* ["); });
  };
  for (std::size_t index = 0; index < std::min(parameters.size(), place.call->arguments.size()); ++index) {
    const Declarator parameter = parse_parameter(parameters[index]);
    const Tokens argument = place.call->arguments[index];
    if (!parameter.type.has(name) || parameter.type.has("< ::") || (argument.size() > 1 && argument[1] != "+"))
      continue;
    if (argument[0].kind == Token::Kind::number && stars(parameter) == 0)
      return Placed{type_of_literal(argument[0].text), place};
    const std::optional<Declarator> variable = declaration_of(argument[0].text, place.call->place);
    if (variable && stars(*variable) == stars(parameter) && !variable->type.has("auto"))
      return Placed{variable->type, place.call->place};
  }
  return std::nullopt;
}

std::optional<Placed> HostProgram::meaning_of_type(const Declarator& declarator, const Place& place) const {
  if (declarator.parameter) return argument_for(declarator.name->text, place);
  if (!declarator.is_alias() || declarator.tokens.size() > 1) return std::nullopt;
  return Placed{declarator.type.has("using") ? declarator.value : declarator.type, place};
}

std::optional<std::string> HostProgram::type_at(const Placed& type, bool is_underlying, int& steps) const {
  std::string text;
  for (const Token& token : type.tokens) {
    if (++steps > most_type_steps) return std::nullopt;
    if (token.is_any(storage_words)) continue;
    std::optional<std::string> word(token.text);
    const std::optional<Declarator> declarator =
        token.is_name() ? declaration_of(token.text, type.place) : std::nullopt;
    const Define* macro = is_underlying ? macro_named(token.text) : nullptr;
    if (macro != nullptr) {
      word = type_at({macro->body, type.place}, is_underlying, steps);
    } else if (declarator && (is_underlying || declarator->parameter || declarator->scope_end != nullptr)) {
      const std::optional<Placed> meaning = meaning_of_type(*declarator, type.place);
      word = meaning ? type_at(*meaning, is_underlying, steps) : std::nullopt;
    }
    if (!word) return std::nullopt;
    if (token.is_word() && !text.empty() && !text.ends_with(':') && !text.ends_with('<')) text += ' ';
    text += *word;
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> HostProgram::type_at(const Placed& type) const {
  int steps = 0;
  return type_at(type, false, steps);
}

std::optional<std::string> HostProgram::underlying_type_at(const Placed& type) const {
  int steps = 0;
  return type_at(type, true, steps);
}

std::vector<const Token*> brackets_around(const Place& place) {
  std::vector<const Token*> brackets;
  for (const Token* token = place.function->tokens.begin(); token < place.at;) {
    const bool encloses = token + token->extent > place.at;
    if (encloses) brackets.push_back(token);
    token += encloses ? 1 : token->extent;
  }
  return brackets;
}

std::optional<Tokens> condition_before(std::string_view keyword, const Place& place) {
  const Token* const first = place.function->tokens.begin();
  if (place.at <= first || place.at[-1] != ")") return std::nullopt;
  const Token* opener = place.at - 2;
  while (opener > first && (*opener != "(" || opener + opener->extent != place.at)) --opener;
  if (opener <= first || opener[-1] != keyword) return std::nullopt;
  return Tokens(std::span(opener + 1, place.at - 1));
}

}  // namespace lt::cxx::host
