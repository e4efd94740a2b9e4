#include "tuner/source/device_code.hpp"

#include <algorithm>

#include "tuner/source/syntax/outline.hpp"

namespace lt::cxx {
namespace {

// Unlike a template's, a macro's arguments end at any comma outside parentheses.
std::vector<Tokens> arguments_in(Tokens list) {
  std::vector<Tokens> arguments;
  for (std::size_t first = 0; first <= list.size(); first += arguments.back().size() + 1) {
    arguments.push_back(list.slice(first, list.find(",", first)));
  }
  return arguments;
}

class Expander {
 public:
  explicit Expander(const Program& program) : program_(program) {}

  std::string expand(Tokens tokens) {
    std::string text;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Define* define = open_.size() < deepest && bytes_ < most_bytes ? expandable(tokens, i) : nullptr;
      if (define == nullptr) {
        text.append(tokens[i].text) += ' ';
        continue;
      }
      const Tokens arguments = define->takes_arguments ? tokens.inside(i + 1) : Tokens();
      const std::string body = substitute(*define, arguments);
      std::vector<Token> body_tokens = lex(body);
      pair_brackets(body_tokens);
      // A macro does not expand inside itself, but it does in its own arguments.
      const bool is_nested = arguments.has(tokens[i].text) && !define->body.has(tokens[i].text);
      open_.push_back(is_nested ? nullptr : define);
      text += expand(body_tokens);
      open_.pop_back();
      if (define->takes_arguments) i = tokens.after(i + 1) - 1;
    }
    return text;
  }

  // The tokens of the macro call at `i`, if there is one.
  Tokens call_at(Tokens tokens, std::size_t i) const {
    const Define* define = expandable(tokens, i);
    return define == nullptr ? Tokens() : tokens.slice(i, define->takes_arguments ? tokens.after(i + 1) : i + 1);
  }

 private:
  static constexpr std::size_t deepest = 16;
  static constexpr std::size_t most_bytes = std::size_t{4} << 20;

  // A macro for a value keeps its name, since a spec may set it.
  const Define* expandable(Tokens tokens, std::size_t i) const {
    const std::span<const Define> defines = program_.defines_of(tokens[i].text);
    if (defines.empty() || std::ranges::count(open_, &defines.front()) > 0) return nullptr;
    const Define& define = defines.front();
    return (define.takes_arguments ? tokens[i + 1] == "(" : define.body.has("{ } ;")) ? &define : nullptr;
  }

  std::string substitute(const Define& define, Tokens list) {
    const std::vector<Tokens> parameters = arguments_in(define.parameters);
    const std::vector<Tokens> arguments = arguments_in(list);
    const auto value_of = [&](const Token& token) {
      for (std::size_t p = 0; p < std::min(parameters.size(), arguments.size()); ++p) {
        if (parameters[p][0] == token.text) return spell(arguments[p]);
        if (parameters[p][0] == "..." && token == "__VA_ARGS__")
          return spell(std::span(arguments[p].begin(), list.end()));
      }
      return std::string(token.text);
    };
    std::string text;
    for (std::size_t i = 0; i < define.body.size() && bytes_ + text.size() < most_bytes; ++i) {
      const Token& token = define.body[i];
      if (token.is_any("# ##")) continue;
      if (define.body[i - 1] != "##") text += ' ';
      text += define.body[i - 1] == "#" ? R"("")" : value_of(token);
    }
    bytes_ += text.size() + 1;
    return text;
  }

  const Program& program_;
  std::vector<const Define*> open_;
  std::size_t bytes_ = 0;
};

// The part of a unit that a macro writes.
Tokens written_by_macro(const Program& program, const Unit& unit) {
  if (unit.macro != nullptr || unit.parent) return {};
  if (unit.kind == Unit::Kind::invocation) return unit.tokens;
  if (unit.kind != Unit::Kind::function || program.defines_of(unit.name->text).empty()) return {};
  const Tokens from_name = std::span(unit.name, unit.tokens.end());
  return from_name.slice(0, from_name.after(1));
}

}  // namespace

Source with_declarations_expanded(const Source& source) {
  const Program program(source);
  Expander expander(program);
  Edits edits;
  for (const Unit& unit : outline_of(program).units) {
    const Tokens tokens = written_by_macro(program, unit);
    edits.replace(tokens, expander.expand(tokens));
  }
  return edits.applied_to(source);
}

Source with_calls_expanded(const Source& source) {
  const Program program(source);
  Expander expander(program);
  Edits edits;
  for (const Unit& unit : outline_of(program).units) {
    if (unit.kind != Unit::Kind::function || unit.macro != nullptr || !unit.has_body) continue;
    for (std::size_t i = unit.tokens.find("{"); i < unit.tokens.size();) {
      const Tokens call = expander.call_at(unit.tokens, i);
      edits.replace(call, expander.expand(call));
      i += std::max<std::size_t>(call.size(), 1);
    }
  }
  return edits.applied_to(source);
}

}  // namespace lt::cxx
