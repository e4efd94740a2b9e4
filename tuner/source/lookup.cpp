#include "tuner/source/lookup.hpp"

#include <algorithm>

namespace lt::cxx {

std::vector<DeclaredParameter> members_of(const DeviceCode& code, std::string_view type) {
  const std::vector<Unit>& units = code.outline.units;
  const auto struct_named = [&](std::string_view name) {
    return std::ranges::find_if(
        units, [&](const Unit& unit) { return !unit.members.empty() && std::ranges::count(unit.names(), name) > 0; });
  };
  const auto owner = struct_named(type);
  std::vector<DeclaredParameter> members;
  if (owner == units.end()) return members;
  const Tokens bases = owner->head.slice(owner->head.find(":") + 1);
  for (const Token& base : bases) {
    // A base is declared earlier, so this ends.
    if (struct_named(base.text) < owner) std::ranges::copy(members_of(code, base.text), std::back_inserter(members));
  }
  for (std::size_t u = 0; u < units.size(); ++u) {
    if (units[u].kind != Unit::Kind::field || code.removed[u] || &units[*units[u].parent] != &*owner) continue;
    for (const Declarator& field : units[u].declarators) {
      if (std::ranges::count(members, field.name->text, &DeclaredParameter::name) > 0) continue;
      members.push_back({std::string(field.name->text), spell(field.type) + (field.tokens.has("*") ? "*" : "")});
    }
  }
  return members;
}

Storage storage_of(const DeviceCode& code, std::string_view variable) {
  Storage storage = Storage::undeclared;
  for (const Unit& unit : code.outline.units) {
    if (unit.kind != Unit::Kind::variable) continue;
    for (const Declarator& declarator : unit.declarators) {
      if (*declarator.name != variable) continue;
      if (!declarator.value.empty()) return Storage::initialised;
      storage = Storage::zeroed;
    }
  }
  return storage;
}

}  // namespace lt::cxx
