#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tuner/source/source.hpp"
#include "tuner/source/syntax/tokens.hpp"

namespace lt::cxx {

// A name between quotes or angle brackets.
struct HeaderName {
  std::string name;
  bool quoted = false;
  Tokens tokens;
};
std::optional<HeaderName> header_name_at(Tokens tokens);

// The word after '#', or nothing for a line of code.
std::string_view directive_of(Tokens line);

struct Directive {
  std::vector<Token> line;
  std::size_t position = 0;  // of the next token of code

  std::string_view name() const { return directive_of(line); }
  Tokens operands() const { return Tokens(line).slice(2); }
  // For #if and its kin, the branch that they open or close.
  std::size_t branch() const { return line.front().branch; }
};

struct Define {
  const Token* name = nullptr;
  bool takes_arguments = false;
  Tokens parameters;
  Tokens body;

  bool has_parameter(const Token& token) const { return token == "__VA_ARGS__" || parameters.has(token.text); }
};
Define parse_define(Tokens operands);

// The text from an #if, #elif or #else to the next. Branch 0 is what lies outside them all.
struct Branch {
  std::size_t parent = 0;
  std::size_t first = 0;     // the branch that the #if of this chain opens
  std::size_t previous = 0;  // in its chain, or the parent for the first
  Tokens condition;
};

// A source as one sequence, with the user's headers in place of their #include lines. Conditions depend on the
// parameters, so every branch that a CUDA compiler might take is there. It views the source's texts.
struct Program {
  explicit Program(const Source& source);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::span<const Define> defines_of(std::string_view name) const;
  // The index of the user's file that an #include names.
  std::optional<std::size_t> file_named(const HeaderName& header) const;
  bool is_within(const Token& token, std::size_t branch) const;
  // Whether no compile sees both.
  bool exclusive(const Token& a, const Token& b) const;

  std::vector<Token> code;
  std::deque<Directive> directives;  // without include guards
  std::vector<Branch> branches{1};
  std::unordered_map<std::string_view, std::vector<Define>> defines;
  std::unordered_map<std::string_view, std::size_t> files;
};

Location locate(const Source& source, const Token& token);

// Calls `visit(tokens, index)` for each token, and for those of each macro that they use and `expanded` lacks.
void visit_with_macros(const Program& program, Tokens tokens, Names& expanded, const auto& visit) {
  std::vector<Define> pending{{.body = tokens}};
  while (!pending.empty()) {
    const Define define = pending.back();
    pending.pop_back();
    for (std::size_t i = 0; i < define.body.size(); ++i) {
      const Token& token = define.body[i];
      if (token.is_name() && define.name != nullptr && define.has_parameter(token)) continue;
      visit(define.body, i);
      if (!token.is_name()) continue;
      const std::span<const Define> used = program.defines_of(token.text);
      if (!used.empty() && expanded.insert(token.text).second) pending.insert(pending.end(), used.begin(), used.end());
    }
  }
}

// Whether `test(tokens, index)` holds for a token, or for one of a macro that they use.
bool any_with_macros(const Program& program, Tokens tokens, const auto& test) {
  Names expanded;
  bool found = false;
  visit_with_macros(program, tokens, expanded, [&](Tokens at, std::size_t i) { found = found || test(at, i); });
  return found;
}

bool expands_to_any(const Program& program, Tokens tokens, std::string_view words);

}  // namespace lt::cxx
