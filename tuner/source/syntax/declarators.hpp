#pragma once

#include <cstddef>
#include <vector>

#include "tuner/source/syntax/tokens.hpp"

// The names that declarations introduce. With no table of types, shapes decide: a statement that reads `a * b;`
// declares b, since as an expression it would do nothing.
namespace lt::cxx {

struct Declarator {
  const Token* name = nullptr;  // absent from an unnamed parameter
  Tokens type;                  // the specifiers, which the declarators of one statement share
  Tokens tokens;                // from the first '*' to the last ']'
  Tokens value;                 // the initialiser, the default or the aliased type
  bool alone = true;            // in its statement
  bool enumerator = false;
  bool parameter = false;
  const Token* scope_end = nullptr;  // set for what is local to a function or a template

  bool is_alias() const { return type.has("using typedef"); }
  // Whether the thing itself, not what it points to, never changes.
  bool is_const() const;
};

// `template <...>` starts at `index`.
Tokens template_parameters_at(Tokens tokens, std::size_t index);

// What one statement declares, if anything.
std::vector<Declarator> parse_declaration(Tokens statement);
Declarator parse_parameter(Tokens parameter);
std::vector<Declarator> parse_enumerators(Tokens list);

// What is declared within the brackets and template heads of `tokens`, at any depth.
std::vector<Declarator> find_locals(Tokens tokens);

}  // namespace lt::cxx
