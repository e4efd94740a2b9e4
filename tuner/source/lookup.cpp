#include "tuner/source/lookup.hpp"

#include <algorithm>

namespace lt::cxx {
namespace {

bool is_likely_true(const Program& program, Tokens condition) {
  if (condition.empty()) return true;
  const Token& directive = condition.begin()[-1];
  const auto* const name =
      std::ranges::find_if(condition, [](const Token& token) { return !token.is_any("! ( defined"); });
  if (name == condition.end()) return true;
  const bool tests_definition = directive.is_any("ifdef ifndef") || name[-1] == "defined" || name[-2] == "defined";
  // `#ifndef X` and `#define X` come in that order.
  const bool holds = name->is_name() && !name->text.starts_with("__CUDA") && *name != "__cplusplus"
                         ? std::ranges::any_of(program.defines_of(name->text),
                                               [&](const Define& define) {
                                                 return define.name->branch != name->branch &&
                                                        (tests_definition || define.body[0] != "0");
                                               })
                         : !name->is_any("0 false");
  return holds != (directive == "ifndef" || condition[0] == "!");
}

bool is_likely_taken(const Program& program, std::size_t branch) {
  for (std::size_t earlier = branch; earlier != program.branches[branch].first;) {
    earlier = program.branches[earlier].previous;
    if (is_likely_true(program, program.branches[earlier].condition)) return false;
  }
  return is_likely_true(program, program.branches[branch].condition);
}

}  // namespace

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

bool is_likely_compiled(const Program& program, const Token& token, const Token& beside) {
  for (std::size_t branch = token.branch; !program.is_within(beside, branch);
       branch = program.branches[branch].parent) {
    if (program.exclusive(token, beside) || !is_likely_taken(program, branch)) return false;
  }
  return true;
}

std::vector<Tokens> likely_items(const Program& program, Tokens list, const Token& beside) {
  const auto is_likely = [&](const Token& token) { return is_likely_compiled(program, token, beside); };
  std::vector<Tokens> items;
  for (const Tokens item : list.split_at_commas()) {
    // Branches that end in no comma of their own leave several alternatives in one item.
    const Token* first = std::ranges::find_if(item, is_likely);
    const Token* last = item.end();
    while (last > first && !is_likely(last[-1])) --last;
    if (first < last) items.emplace_back(std::span(first, last));
  }
  return items;
}

}  // namespace lt::cxx
