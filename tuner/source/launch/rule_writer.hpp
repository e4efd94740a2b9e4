#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/source/launch/launch_sites.hpp"
#include "tuner/source/launch/term.hpp"

// From a term to the text of a spec's expression.
namespace lt::cxx::host {

// A term that the spec has a name for.
struct Alias {
  Term term;
  std::string name;
  bool matches_literals = false;  // a divisor that is a literal of the same value is taken for it too
};

struct Vocabulary {
  Spellings variables;         // these go by their names
  std::vector<Alias> aliases;  // the first that fits is taken
};

struct WrittenRule {
  std::string text;
  bool is_constant = false;
  std::vector<Term> host_variables;
};

std::optional<WrittenRule> write_rule(const Term& term, const Vocabulary& vocabulary);

}  // namespace lt::cxx::host
