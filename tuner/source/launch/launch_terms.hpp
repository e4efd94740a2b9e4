#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/source/launch/term_reader.hpp"

namespace lt::cxx::host {

// What a `switch` or an `if` around a launch has found equal.
struct Equality {
  Term variable;
  Term value;
};

struct TemplateArgument {
  std::optional<std::string> text;
  Term term;  // unless it is a type
};

// One launch, in the host's own terms.
struct LaunchTerms {
  Term grid;
  Term block;
  Term shared_bytes;
  std::vector<TemplateArgument> template_arguments;
  std::vector<Term> arguments;
  std::vector<Term> allocated_bytes;  // for each argument
  std::vector<Equality> equalities;
};

LaunchTerms read_launch(const HostProgram& host, const Unit& kernel, const Call& launch, const TypeBytes& type_bytes);

}  // namespace lt::cxx::host
