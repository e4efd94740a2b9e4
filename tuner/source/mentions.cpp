#include "tuner/source/mentions.hpp"

#include <algorithm>
#include <cctype>
#include <set>

namespace lt::cxx {
namespace {

using enum Mention::Kind;

struct Uses {
  const Token* bare = nullptr;
  const Token* as_member = nullptr;
  const Token* in_condition = nullptr;
  bool condition_reads_value = false;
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

// The word before a name in a condition, such as `defined`.
const Token* test_of(const Token& name) { return &name - ((&name)[-1] == "(" ? 2 : 1); }

// The device code, and the bodies of the macros that it uses, less those where `name` is the macro's own parameter.
std::vector<Tokens> passages_for(const DeviceCode& code, std::string_view name) {
  std::vector<Tokens> passages;
  std::unordered_set<const Token*> outlined;
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    const Unit& unit = code.outline.units[u];
    if (unit.macro != nullptr) outlined.insert(unit.macro->name);
    if (code.roles[u] != Role::device || (unit.macro != nullptr && unit.macro->parameters.has(name))) continue;
    std::ranges::copy(unit.own_tokens(), std::back_inserter(passages));
  }
  for (const Directive& directive : code.program.directives) {
    if (!code.depends_on(directive)) continue;
    if (directive.name() == "pragma") passages.push_back(directive.operands().slice(1));
    if (directive.name() != "define") continue;
    const Define define = parse_define(directive.operands());
    if (!define.parameters.has(name) && !outlined.contains(define.name)) passages.push_back(define.body);
  }
  return passages;
}

Uses uses_of(const DeviceCode& code, std::string_view name) {
  Uses uses;
  const auto note = [&](Tokens tokens, const Token*& bare) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Token*& first = tokens[i - 1].is_any(". -> ::") ? uses.as_member : bare;
      if (first == nullptr && tokens[i] == name) first = &tokens[i];
    }
  };
  for (const Tokens passage : passages_for(code, name)) note(passage, uses.bare);
  for (const Directive& directive : code.program.directives) {
    if (among(directive.name(), "if ifdef ifndef elif include") && code.depends_on(directive)) {
      note(directive.operands(), uses.in_condition);
      for (const Token& token : directive.operands()) {
        if (token == name && !test_of(token)->is_any("defined ifdef ifndef")) uses.condition_reads_value = true;
      }
    }
  }
  return uses;
}

enum class Guard : std::uint8_t { absent, if_undefined, by_value };

// How the conditions around a #define test the very name that it defines.
Guard guard_of(const Program& program, const Define& define) {
  for (std::size_t branch = define.name->branch; branch != 0; branch = program.branches[branch].previous) {
    const Tokens condition = program.branches[branch].condition;
    const auto* found = std::ranges::find(condition, define.name->text, &Token::text);
    if (found == condition.end()) continue;
    const Token* test = test_of(*found);
    if (!test->is_any("defined ifdef ifndef")) return Guard::by_value;
    const bool undefined = *test == "ifndef" || test[-1] == "!";
    return undefined == program.is_within(*define.name, branch) ? Guard::if_undefined : Guard::by_value;
  }
  return Guard::absent;
}

// Whether all that matters is that it is defined. A guard around its own default does not show that.
bool is_switch(const DeviceCode& code, std::string_view name, const Uses& uses) {
  if (uses.bare != nullptr || uses.condition_reads_value) return false;
  const std::span<const Define> defines = code.program.defines_of(name);
  const auto is_test = [&](const Directive& directive) {
    const auto guards = [&](const Define& define) { return define.name->branch == directive.branch(); };
    return among(directive.name(), "if ifdef ifndef elif") && code.depends_on(directive) &&
           std::ranges::count(directive.operands(), name, &Token::text) > 0 && std::ranges::none_of(defines, guards);
  };
  return name == "NDEBUG" || std::ranges::any_of(code.program.directives, is_test);
}

Setting setting_by_defines(const Program& program, std::span<const Define> defines, bool is_switch) {
  Setting setting{.kind = macro, .token = defines.front().name, .is_switch = is_switch};
  bool has_default = false;
  for (const Define& define : defines) {
    const Guard guard = guard_of(program, define);
    if (guard == Guard::if_undefined && !define.takes_arguments) {
      has_default = true;
      continue;
    }
    const Define* last = setting.defines.empty() ? nullptr : &setting.defines.back();
    const bool rival =
        last != nullptr && !program.exclusive(*last->name, *define.name) && spell(last->body) != spell(define.body);
    const bool lacks_value = define.body.empty() && !is_switch;
    if (define.takes_arguments || lacks_value || rival || guard == Guard::by_value) return {stuck, define.name};
    setting.defines.push_back(define);
    setting.kind = fixed;
    setting.token = setting.defines.front().name;
    setting.defined_by_source = setting.defined_by_source || define.name->branch == 0;
  }
  setting.defined_by_source = setting.defined_by_source && !has_default;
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

bool has_fixed_value(const DeviceCode& code, std::string_view name) {
  const Mention::Kind kind = setting_of(code, name).kind;
  if (kind == macro) return !code.program.defines_of(name).empty();
  if (kind != variable) return kind != none;
  return std::ranges::any_of(declarations_of(code, name, Role::device), [](const Declaration& declaration) {
    const auto& [declarator, unit] = declaration;
    return unit->kind == Unit::Kind::variable && declarator.scope_end == nullptr && !declarator.value.empty();
  });
}

}  // namespace

Setting setting_of(const DeviceCode& code, std::string_view name) {
  const std::vector<Declaration> declarations = declarations_of(code, name, Role::device);
  const Uses uses = uses_of(code, name);
  const bool used = uses.bare != nullptr || uses.as_member != nullptr || uses.in_condition != nullptr;
  const bool switches = is_switch(code, name, uses);

  if (const std::span<const Define> defines = code.program.defines_of(name); !defines.empty()) {
    Setting setting = setting_by_defines(code.program, defines, switches);
    if (!used) setting.kind = none;
    return setting;
  }
  if (uses.in_condition != nullptr) return {.kind = macro, .token = uses.in_condition, .is_switch = switches};
  if (!declarations.empty()) {
    const Setting setting = setting_by_constants(code, declarations);
    return setting.kind != none ? setting : Setting{variable, declarations.front().declarator.name};
  }
  if (uses.bare != nullptr) return {macro, uses.bare};

  // A spec may force a value on a constant that only its kernel's name, or only the host, uses.
  Setting setting = setting_by_constants(code, declarations_of(code, name, Role::spare));
  setting.kind = used ? variable : none;
  setting.token = uses.as_member;
  setting.is_switch = switches;
  return setting;
}

std::optional<std::vector<const Token*>> uses_apart_from_namesakes(const DeviceCode& code, std::string_view name) {
  bool host_declares = false;
  for (std::size_t u = 0; u < code.roles.size() && !host_declares; ++u) {
    host_declares = code.roles[u] != Role::device && std::ranges::count(code.outline.units[u].names(), name) > 0;
  }
  std::vector<const Token*> uses;
  bool has_namesakes = false;
  const auto note = [&](Tokens tokens, std::size_t i, bool on_host) {
    if (tokens[i] != name) return;
    const bool namesake =
        tokens[i - 1].is_any(". -> ::") || code.outline.local_names.contains(&tokens[i]) || (on_host && host_declares);
    has_namesakes = has_namesakes || namesake;
    if (!namesake) uses.push_back(&tokens[i]);
  };
  for (std::size_t i = 0; i < code.owners.size(); ++i) {
    note(code.program.code, i, !code.owners[i] || code.roles[*code.owners[i]] != Role::device);
  }
  for (const Directive& directive : code.program.directives) {
    const Tokens operands = directive.operands();
    if (directive.name() == "include" && header_name_at(operands)) continue;
    if (directive.name() == "define" && parse_define(operands).parameters.has(name)) continue;
    for (std::size_t i = directive.name() == "pragma" ? 1 : 0; i < operands.size(); ++i) note(operands, i, false);
  }
  return has_namesakes ? std::optional(uses) : std::nullopt;
}

}  // namespace lt::cxx

namespace lt {

Mention find_mention(const Source& source, const std::string& name) {
  const cxx::DeviceCode code(source);
  const cxx::Setting setting = cxx::setting_of(code, name);
  if (setting.kind == Mention::Kind::none) return {};
  return {setting.kind, cxx::locate(source, *setting.token), setting.is_switch};
}

std::vector<std::string> find_fixed_namesakes(const Source& source, const std::string& name) {
  const cxx::DeviceCode code(source);
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  std::set<std::string_view> spellings;
  const auto note = [&](const cxx::Token& token) {
    if (std::ranges::equal(token.text, name, {}, lower, lower)) spellings.insert(token.text);
  };
  std::ranges::for_each(code.program.code, note);
  for (const cxx::Directive& directive : code.program.directives) std::ranges::for_each(directive.line, note);

  std::vector<std::string> found;
  for (const std::string_view spelling : spellings) {
    if (cxx::has_fixed_value(code, spelling)) found.emplace_back(spelling);
  }
  return found;
}

}  // namespace lt
