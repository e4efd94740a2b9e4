#include <algorithm>

#include "drivers/system/hash.hpp"
#include "tuner/source/device_code.hpp"
#include "tuner/source/library.hpp"
#include "tuner/source/source.hpp"

namespace lt {
namespace {

using namespace cxx;

void remove_unit(const DeviceCode& code, const Unit& unit, Edits& edits) {
  // A class's layout depends on whether it has a virtual function.
  if (unit.parent && !code.removed[*unit.parent] && unit.head.has("virtual")) {
    edits.replace(unit.tokens[0], fmt::format("virtual void __host_only_{}();", &unit - code.outline.units.data()));
  }
  // A fragment that it includes may be included by device code too.
  for (const Token& token : unit.tokens) {
    if (token.file == unit.tokens[0].file) edits.replace(token, " ");
  }
}

Names device_names(const DeviceCode& code) {
  Names names;
  Names expanded;
  const auto add = [&](Tokens tokens) {
    visit_with_macros(code.program, tokens, expanded, [&](Tokens at, std::size_t i) { names.insert(at[i].text); });
  };
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    if (code.removed[u]) continue;
    const Unit& unit = code.outline.units[u];
    std::ranges::for_each(unit.own_tokens(), add);
    if (unit.scope == "cub::") names.insert("cub");
  }
  for (const Directive& directive : code.program.directives) {
    if (code.depends_on(directive)) add(directive.operands());
  }
  return names;
}

bool is_for_host(const DeviceCode& code, const Directive& directive, const Names& names) {
  if (!among(directive.name(), "include pragma")) return false;
  const std::optional<std::size_t> unit = code.unit_around(directive);
  if (unit && code.removed[*unit]) return true;
  if (directive.name() == "pragma") return directive.operands()[0].is_any("omp comment warning GCC clang");
  const std::optional<HeaderName> header = header_name_at(directive.operands());
  return header && !code.program.file_named(*header) && is_needless_header(header->name, names);
}

// Template arguments in a spec, and pasted tokens, can name what no device code spells out.
bool may_use_any_name(const DeviceCode& code) {
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    if (code.traits[u].is_kernel && code.outline.units[u].is_template) return true;
  }
  return std::ranges::any_of(code.macros, [&](std::string_view name) {
    return std::ranges::any_of(code.program.defines_of(name), [](const Define& define) {
      return std::ranges::any_of(define.body, [](const Token& token) { return token == "##"; });
    });
  });
}

}  // namespace

Source without_host_code(const Source& source) {
  const DeviceCode code(source);
  Edits edits;
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    const Unit& unit = code.outline.units[u];
    if (code.removed[u]) {
      remove_unit(code, unit, edits);
    } else if (!code.traits[u].on_device) {
      edits.blank(unit.head.slice(unit.head.find("__host__")).slice(0, 1));
    }
  }
  const Names names = device_names(code);
  for (const Directive& directive : code.program.directives) {
    if (is_for_host(code, directive, names)) edits.blank(directive.line);
  }
  return edits.applied_to(source);
}

std::string device_code_hash(const Source& source) {
  const DeviceCode code(source);
  const bool any_name = may_use_any_name(code);
  std::string text;
  const auto add = [&](std::string_view word) { text.append(word) += '\0'; };
  const auto add_directive = [&](const Directive& directive) {
    const bool is_define = directive.name() == "define";
    const bool takes_arguments = is_define && parse_define(directive.operands()).takes_arguments;
    const bool may_be_named = any_name && is_define && !takes_arguments;
    if (!code.depends_on(directive) && !may_be_named) return;
    for (const Token& token : directive.line) add(token.text);
    add(takes_arguments ? "()\n" : "\n");
  };

  auto directive = code.program.directives.begin();
  for (std::size_t i = 0; i <= code.owners.size(); ++i) {
    for (; directive != code.program.directives.end() && directive->position == i; ++directive)
      add_directive(*directive);
    if (i == code.owners.size() || !code.owners[i]) continue;
    if (code.roles[*code.owners[i]] < (any_name ? Role::spare : Role::device)) continue;
    const Unit& unit = code.outline.units[*code.owners[i]];
    if (unit.tokens.begin() == &code.program.code[i]) add(unit.scope);
    add(code.program.code[i].text);
  }
  return Hash().add(text).hex();
}

}  // namespace lt
