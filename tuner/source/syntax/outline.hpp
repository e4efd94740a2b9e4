#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "tuner/source/syntax/declarators.hpp"
#include "tuner/source/syntax/program.hpp"

namespace lt::cxx {

// One declaration in a namespace, in a class, or in a macro that is used there. It stays or goes as a whole, except
// that a class's members are units too.
struct Unit {
  enum class Kind : std::uint8_t {
    function,
    variable,
    field,  // part of its class's layout
    type,
    alias,       // also a using-declaration, a concept or a deduction guide
    directive,   // `using namespace`
    assertion,   // static_assert, or an explicit instantiation of a class
    invocation,  // of a macro that gives whole declarations
    other,
  };

  Kind kind = Kind::other;
  Tokens tokens;
  Tokens head;  // between the template heads and the parameters, body or initialiser
  Tokens template_parameters;
  Tokens parameters;
  Tokens members;
  const Token* name = nullptr;  // of a function or a type; `operator` for any operator
  std::vector<Declarator> declarators;
  std::vector<Declarator> locals;
  std::string scope;  // "a::b::", of namespaces only
  std::optional<std::size_t> parent;
  const Define* macro = nullptr;
  bool is_template = false;
  bool extends = false;  // specialises or defines what is declared elsewhere
  bool has_body = false;

  // All but the members.
  std::vector<Tokens> own_tokens() const;
  std::vector<std::string_view> names() const;
};

struct Outline {
  std::vector<Unit> units;                       // a class comes before its members
  std::unordered_set<const Token*> local_names;  // the tokens that name a parameter or a local
};

Outline outline_of(const Program& program);

// The unit that `tokens` start with.
Unit parse_unit(const Program& program, Tokens tokens, bool in_class);

// Such as CUDA_CHECK: by custom, a macro.
bool is_in_capitals(std::string_view name);

}  // namespace lt::cxx
