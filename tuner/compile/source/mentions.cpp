#include "tuner/compile/source/mentions.hpp"

#include <algorithm>

namespace lt::cxx {
namespace {

using enum Mention::Kind;

struct Uses {
  const Token* bare = nullptr;
  const Token* as_member = nullptr;
  const Token* in_condition = nullptr;
};

struct Declaration {
  Declarator declarator;
  const Unit* unit = nullptr;
};

std::vector<Declaration> declarations_of(const DeviceCode& code, std::string_view name, Role role) {
  std::vector<Declaration> found;
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    const Unit& unit = code.outline.units[u];
    if (code.roles[u] != role || (role != Role::device && unit.parent)) continue;
    if (unit.name != nullptr && *unit.name == name) found.push_back({{.name = unit.name}, &unit});
    for (const Declarator& declarator : unit.declarators) {
      // `constexpr int Config::tile;` only defines what its class has declared.
      if (*declarator.name == name && !(unit.extends && declarator.value.empty())) found.push_back({declarator, &unit});
    }
    for (const Declarator& local : unit.locals) {
      if (*local.name == name && role == Role::device) found.push_back({local, &unit});
    }
  }
  return found;
}

Uses uses_of(const DeviceCode& code, std::string_view name, std::span<const Declaration> declarations) {
  Uses uses;
  const auto note = [&](Tokens tokens, const Token*& bare) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const auto declares = [&](const Declaration& declaration) { return declaration.declarator.name == &tokens[i]; };
      if (tokens[i] != name || std::ranges::any_of(declarations, declares)) continue;
      const Token*& first = tokens[i - 1].is_any(". -> ::") ? uses.as_member : bare;
      if (first == nullptr) first = &tokens[i];
    }
  };
  std::unordered_set<const Token*> outlined;
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    const Unit& unit = code.outline.units[u];
    if (unit.macro != nullptr) outlined.insert(unit.macro->name);
    if (code.roles[u] != Role::device || (unit.macro != nullptr && unit.macro->parameters.has(name))) continue;
    for (const Tokens tokens : unit.own_tokens()) note(tokens, uses.bare);
  }
  for (const Directive& directive : code.program.directives) {
    if (!code.depends_on(directive) || directive.name() == "undef") continue;
    if (directive.name() == "define") {
      const Define define = parse_define(directive.operands());
      if (!define.parameters.has(name) && !outlined.contains(define.name)) note(define.body, uses.bare);
    } else if (directive.name() == "pragma") {
      note(directive.operands().slice(1), uses.bare);
    } else {
      note(directive.operands(), uses.in_condition);
    }
  }
  return uses;
}

// Whether a #define lies in a chain of branches that tests the very name.
bool is_default(const Program& program, const Define& define) {
  for (std::size_t branch = define.name->branch; branch != 0; branch = program.branches[branch].parent) {
    const Tokens condition = program.branches[program.branches[branch].first].condition;
    if (std::ranges::any_of(condition, [&](const Token& token) { return token == define.name->text; })) return true;
  }
  return false;
}

Setting setting_by_defines(const Program& program, std::span<const Define> defines) {
  Setting setting{.kind = macro, .token = defines.front().name};
  const Define* previous = nullptr;
  for (const Define& define : defines) {
    const bool guarded = is_default(program, define);
    const bool rival = !guarded && previous != nullptr && !program.exclusive(*previous->name, *define.name) &&
                       spell(previous->body) != spell(define.body);
    if (define.takes_arguments || (define.body.empty() && !guarded) || rival) return {stuck, define.name};
    setting.has_default = setting.has_default || guarded;
    if (guarded) continue;
    if (previous == nullptr) setting.token = define.name;
    setting.kind = fixed;
    setting.defined_by_source = setting.defined_by_source || define.name->branch == 0;
    previous = &define;
  }
  setting.defined_by_source = setting.defined_by_source && !setting.has_default;
  return setting;
}

// Whether a const's initialiser is known at compile time, as `2 * WARPS` is and `threadIdx.x` is not.
bool is_compile_time(const DeviceCode& code, const Declaration& declaration, int depth) {
  const auto& [declarator, unit] = declaration;
  if (declarator.scope_end == nullptr || declarator.enumerator || declarator.type.has("constexpr")) return true;
  constexpr int deepest = 3;
  return depth < deepest &&
         !any_with_macros(
             code.program, declarator.value,
             [&](Tokens tokens, std::size_t i) {
               const Token& token = tokens[i];
               if (token.is_any(". -> [ warpSize this")) return true;
               if (!token.is_name() || !code.program.defines_of(token.text).empty()) return false;
               if (!code.outline.local_names.contains(&token)) return tokens[i + 1] == "(";
               return std::ranges::any_of(unit->locals, [&](const Declarator& local) {
                 if (*local.name != token.text || local.name < unit->head.begin() || local.is_alias()) return false;
                 return local.parameter || !local.is_const() || !is_compile_time(code, {local, unit}, depth + 1);
               });
             });
}

bool is_tunable(const DeviceCode& code, const Declaration& declaration) {
  const auto& [declarator, unit] = declaration;
  if (declarator.parameter) return false;
  if (declarator.is_alias() || declarator.enumerator) return true;
  const bool is_field = unit->kind == Unit::Kind::field && declarator.scope_end == nullptr;
  return !is_field && declarator.is_const() && !declarator.value.empty() && !declarator.tokens.has("[ * &") &&
         is_compile_time(code, declaration, 0);
}

bool can_be_replaced(const Declaration& declaration) {
  const auto& [declarator, unit] = declaration;
  if (unit->is_template && declarator.scope_end == nullptr) return false;
  if (!declarator.type.has("typedef")) return !declarator.value.empty();
  return declarator.alone && !declarator.type.has("{");
}

Setting setting_by_constants(const DeviceCode& code, std::span<const Declaration> declarations) {
  Setting setting;
  for (const Declaration& declaration : declarations) {
    if (!is_tunable(code, declaration)) continue;
    const Token* name = declaration.declarator.name;
    const bool rival = !setting.constants.empty() && !code.program.exclusive(*setting.constants.back().name, *name);
    if (rival || !can_be_replaced(declaration)) return {stuck, name};
    setting.constants.push_back(declaration.declarator);
    setting.kind = fixed;
    setting.token = setting.constants.front().name;
  }
  setting.defined_by_source = !setting.constants.empty();
  return setting;
}

}  // namespace

Setting setting_of(const DeviceCode& code, std::string_view name) {
  const std::vector<Declaration> declarations = declarations_of(code, name, Role::device);
  const Uses uses = uses_of(code, name, declarations);
  const bool used = uses.bare != nullptr || uses.as_member != nullptr || uses.in_condition != nullptr;

  if (const std::span<const Define> defines = code.program.defines_of(name); !defines.empty()) {
    Setting setting = setting_by_defines(code.program, defines);
    if (!used) setting.kind = none;
    return setting;
  }
  if (uses.in_condition != nullptr) return {macro, uses.in_condition};
  if (!declarations.empty()) {
    const Setting setting = setting_by_constants(code, declarations);
    return setting.kind != none ? setting : Setting{variable, declarations.front().declarator.name};
  }
  if (uses.bare != nullptr) return {macro, uses.bare};

  // A spec may force a value on a constant that only its kernel's name, or only the host, uses.
  Setting setting = setting_by_constants(code, declarations_of(code, name, Role::spare));
  setting.kind = used ? variable : none;
  setting.token = uses.as_member;
  return setting;
}

}  // namespace lt::cxx

namespace lt {

Mention find_mention(const Source& source, const std::string& name) {
  const cxx::DeviceCode code(source);
  const cxx::Setting setting = cxx::setting_of(code, name);
  if (setting.kind == Mention::Kind::none) return {};
  return {setting.kind, cxx::locate(source, *setting.token)};
}

}  // namespace lt
