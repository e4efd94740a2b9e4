#include <algorithm>

#include "tuner/compile/source/device_code.hpp"
#include "tuner/compile/source/library.hpp"

namespace lt::cxx {
namespace {

// Fills in what is declared outside classes, and gives every declared name.
Names note_declarations(const DeviceCode& code, Wants& wants) {
  Names declared;
  for (const Unit& unit : code.outline.units) {
    for (const std::string_view name : unit.names()) {
      if (unit.extends) continue;
      // A function only overloads the library's, but a source may supply its own std::is_same.
      if (unit.kind != Unit::Kind::function || unit.scope == "std::") declared.insert(name);
      if (unit.parent || unit.kind == Unit::Kind::function) continue;
      const bool is_type = unit.kind == Unit::Kind::alias;
      if (!is_type || unit.scope.empty()) (is_type ? wants.types : wants.variables).insert(name);
    }
  }
  return declared;
}

}  // namespace

Wants wants_of(const DeviceCode& code, Tokens other_tokens) {
  Wants wants;
  const Names declared = note_declarations(code, wants);
  bool opens_std = std::ranges::any_of(code.outline.units, [](const Unit& unit) { return unit.scope == "std::"; });
  Names unqualified;
  const auto note = [&](Tokens tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view name = tokens[i].text;
      if (!tokens[i].is_name() || is_member_access(tokens, i) || code.outline.local_names.contains(&tokens[i]))
        continue;
      opens_std = opens_std || (name == "std" && tokens[i - 1] == "namespace");
      const bool in_std = tokens[i - 1] == "::" && tokens[i - 2] == "std" && tokens[i - 4] != "cuda";
      if (in_std) wants.from_std.insert(name);
      if (in_std || !declared.contains(name)) wants.undeclared.insert(name);
      if (tokens[i - 1] != "::" && !declared.contains(name)) unqualified.insert(name);
    }
  };
  note(code.program.code);
  note(other_tokens);
  for (const Directive& directive : code.program.directives) {
    const auto header = directive.name() == "include" ? header_name_at(directive.operands()) : std::nullopt;
    if (header && !code.program.file_named(*header)) wants.headers.push_back(header->name);
    if (code.depends_on(directive)) note(directive.operands());
  }
  if (opens_std) wants.from_std.insert(unqualified.begin(), unqualified.end());
  for (const Unit& unit : code.outline.units) {
    if (unit.scope != "std::" || unit.extends || unit.parent) continue;
    for (const std::string_view name : unit.names()) wants.from_std.erase(name);
  }
  return wants;
}

}  // namespace lt::cxx
