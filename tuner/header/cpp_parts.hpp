#pragma once

#include <set>
#include <string>

#include "tuner/header/cpp_text.hpp"
#include "tuner/header/header_model.hpp"

// The parts of a C++ header, as they stand inside the kernel's namespace.
namespace lt::cpp {

// What the parts share: the identifiers that the spec's names became.
struct Names {
  explicit Names(const HeaderModel& header_model);

  // `config` is how the code reaches a Config's members: "config.", or nothing inside one. The sizes are `sizes`.
  std::string rule(const Expression& expression, const std::string& config = "", const std::string& given = "sizes.");
  // All of them. Each may be a macro in the user's build.
  std::set<std::string> identifiers() const;

  const HeaderModel& model;
  const Spec& spec;
  Bindings size_examples;
  std::map<std::string, List> parameter_values;
  std::set<std::string> read;  // by the rules so far
  Scope sizes;
  Scope parameters;
  Scope arguments{"stream sizes arguments entries warp_size kernel_name"};
  Scope constants;
  Scope choices{"build arch select max_registers has_register_cap load_cache cost entries"};
};

// "float", "std::uint8_t". Empty for the 8-bit and 16-bit floats, which C++17 lacks.
std::string_view type_of(Scalar scalar);

// Device, Sizes, Parameters, Config and Entry.
std::string types(Names& names);
// `entries`, `select` and `build`.
std::string tables(Names& names);
// The code, `launch` and the kernel's constants.
std::string embedding(Names& names);

// `code` with the user's macros switched off for as long as it lasts, wherever their names could clash with its own.
std::string without_user_macros(const std::string& code, const Names& names);

}  // namespace lt::cpp
