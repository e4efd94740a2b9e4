#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tuner/source/syntax/outline.hpp"

namespace lt::cxx::host {

struct Call;

// A point in a function, with the calls that led there, as far as they are known.
struct Place {
  const Unit* function = nullptr;
  const Token* at = nullptr;
  std::shared_ptr<const Call> call;  // of `function`

  Place moved_to(const Token* token) const { return {function, token, call}; }
};

struct Call {
  Place place;
  std::vector<Tokens> template_arguments;
  std::vector<Tokens> launch;  // between <<< and >>>
  std::vector<Tokens> arguments;
  bool gives_a_value = false;  // as a helper such as `ceil_div` does
};

// An expression or a type, and where its names are looked up.
struct Placed {
  Tokens tokens;
  Place place;
};

// The functions and names of a source, with the macros in its host functions expanded.
class HostProgram {
 public:
  explicit HostProgram(const Source& source);

  const Source& source() const { return source_; }
  const Program& program() const { return program_; }
  std::vector<const Unit*> functions_named(std::string_view name) const;

  // Each call or launch of a function, once for each chain of calls that reaches it.
  std::vector<Call> calls_of(const Unit& function) const;

  // The variable, parameter, constant or alias that a name means at a place.
  std::optional<Declarator> declaration_of(std::string_view name, const Place& place) const;
  // Of a macro that takes no arguments.
  const Define* macro_named(std::string_view name) const;
  // What the caller gave for a parameter or a template parameter of the place's function, or else its default.
  std::optional<Placed> argument_for(std::string_view name, const Place& place) const;
  // A type as code outside any function would write it.
  std::optional<std::string> type_at(const Placed& type) const;
  // The same, through macros and aliases too.
  std::optional<std::string> underlying_type_at(const Placed& type) const;

 private:
  std::vector<Call> calls_of(const Unit& function, int depth) const;
  std::optional<Call> call_at(const Unit& caller, std::size_t index, const Unit& callee) const;
  std::optional<Placed> deduced_type(std::string_view name, const Place& place) const;
  std::optional<std::string> type_at(const Placed& type, bool is_underlying, int& steps) const;
  std::optional<Placed> meaning_of_type(const Declarator& declarator, const Place& place) const;

  Source source_;
  Program program_;
  Outline outline_;
  std::unordered_multimap<std::string_view, const Declarator*> globals_;
  std::unordered_map<std::string_view, std::vector<std::pair<const Unit*, std::size_t>>> uses_;  // in functions
};

// The opening brackets around a place, the outermost first.
std::vector<const Token*> brackets_around(const Place& place);

// Where `if (...)` or another `keyword (...)` stands right before a place: what is between the parentheses.
std::optional<Tokens> condition_before(std::string_view keyword, const Place& place);

}  // namespace lt::cxx::host
