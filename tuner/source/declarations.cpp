#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/source/declarations.hpp"
#include "tuner/source/device_code.hpp"
#include "tuner/source/library.hpp"
#include "tuner/source/lookup.hpp"
#include "tuner/source/mentions.hpp"

namespace lt {
namespace {

using namespace cxx;

std::string type_of(const Declarator& parameter, Tokens tokens) {
  tokens = tokens.slice(0, tokens.find("="));
  const std::size_t array = tokens.find("[");
  std::string type;
  const Token* previous = nullptr;
  for (const Token& token : tokens.slice(0, array)) {
    if (&token == parameter.name || token.is_any("__restrict__ __restrict __grid_constant__")) continue;
    if (previous != nullptr && token.is_word() && !previous->is_any(":: < (")) type += ' ';
    type += token.text;
    previous = &token;
  }
  if (array == tokens.size()) return type;
  const Tokens inner_extents = tokens.slice(tokens.after(array));
  return type + (inner_extents.empty() ? "*" : "(*)" + spell(inner_extents));
}

void read_signature(const Program& program, const Unit& unit, KernelDeclaration& kernel) {
  for (const Tokens tokens : unit.template_parameters.split_at_commas()) {
    const Declarator parameter = parse_parameter(tokens);
    kernel.template_parameters.push_back({.name = parameter.name != nullptr ? std::string(parameter.name->text) : "",
                                          .is_type = parameter.type.back().is_any("typename class"),
                                          .type = type_of(parameter, tokens),
                                          .default_text = spell(parameter.value)});
  }
  for (const Tokens tokens : likely_items(program, unit.parameters, *unit.name)) {
    if (tokens.size() == 1 && tokens[0] == "void") continue;
    const Declarator parameter = parse_parameter(tokens);
    kernel.parameters.push_back(
        {parameter.name != nullptr ? std::string(parameter.name->text) : "", type_of(parameter, tokens)});
  }
}

using Functions = std::unordered_multimap<std::string_view, Tokens>;

void read_indexing(const Program& program, const Functions& functions, Tokens body, KernelDeclaration& kernel) {
  Names expanded;
  Names called;
  for (std::vector<Tokens> pending{body}; !pending.empty();) {
    const Tokens next = pending.back();
    pending.pop_back();
    visit_with_macros(program, next, expanded, [&](Tokens tokens, std::size_t i) {
      const Token& token = tokens[i];
      if (token.is_any("threadIdx blockIdx") && tokens[i + 2].is_any("x y z")) {
        kernel.dimensions = std::max(kernel.dimensions, tokens[i + 2].text.front() - 'x' + 1);
      }
      kernel.reads_grid_size = kernel.reads_grid_size || token.is_any("gridDim this_grid");
      if (!tokens[i + 1].is_any("( <") || !called.insert(token.text).second) return;
      for (auto [function, end] = functions.equal_range(token.text); function != end; ++function) {
        pending.push_back(function->second);
      }
    });
  }
}

// What the branches of an #if define in different ways is one kernel.
bool repeats(const Program& program, const Unit& a, const Unit& b) {
  return a.scope == b.scope && a.name->text == b.name->text && program.exclusive(*a.name, *b.name);
}

std::string declaration_text(const auto& parameter) {
  return parameter.name.empty() ? parameter.type : parameter.type + " " + parameter.name;
}

}  // namespace

std::string signature_text(const KernelDeclaration& kernel) {
  const std::string head = join(kernel.template_parameters, ", ", declaration_text<TemplateParameter>);
  return fmt::format("{}{}({})", head.empty() ? "" : "template <" + head + "> ", kernel.name,
                     join(kernel.parameters, ", ", declaration_text<DeclaredParameter>));
}

std::vector<KernelDeclaration> find_kernels(const Source& source) {
  const Source expanded = with_declarations_expanded(source);
  const DeviceCode code(expanded);
  Functions functions;
  std::vector<const Unit*> definitions;
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    const Unit& unit = code.outline.units[u];
    if (unit.kind != Unit::Kind::function || !unit.has_body || code.roles[u] != Role::device) continue;
    if (!code.traits[u].is_kernel) {
      functions.emplace(unit.name->text, unit.tokens);
    } else if (unit.macro == nullptr && !(unit.is_template && unit.template_parameters.empty()) &&
               (definitions.empty() || !repeats(code.program, *definitions.back(), unit))) {
      definitions.push_back(&unit);
    }
  }
  std::vector<KernelDeclaration> kernels;
  for (const Unit* unit : definitions) {
    const Token* first = unit->name;
    while (first - 2 >= unit->head.begin() && first[-1] == "::") first -= 2;
    KernelDeclaration& kernel = kernels.emplace_back(
        KernelDeclaration{unit->scope + spell(std::span(first, unit->name + 1)), locate(expanded, *unit->name)});
    read_signature(code.program, *unit, kernel);
    read_indexing(code.program, functions, unit->tokens, kernel);
  }
  return kernels;
}

std::vector<TunableMacro> find_tunable_macros(const Source& source) {
  const DeviceCode code(source);
  std::vector<TunableMacro> tunables;
  Names seen;
  for (const Directive& directive : code.program.directives) {
    if (directive.name() != "define" || directive.branch() == 0 || !code.depends_on(directive)) continue;
    const Define define = parse_define(directive.operands());
    const std::string_view name = define.name->text;
    // `#ifndef M_PI` and `#ifndef __CUDACC_RTC__` fill gaps in a compiler, and are no choice of the user's.
    if (define.body.empty() || is_built_in(name) || !seen.insert(name).second) continue;
    const Setting setting = setting_of(code, name);
    if (setting.kind != Mention::Kind::macro || expands_to_any(code.program, define.body, "__device__ __global__"))
      continue;
    tunables.push_back({std::string(name), spell(define.body), locate(source, *define.name)});
  }
  return tunables;
}

std::vector<std::string> find_constant_variables(const Source& source) {
  const Source expanded = with_declarations_expanded(source);
  const Program program(expanded);
  std::vector<std::string> names;
  for (const Unit& unit : outline_of(program).units) {
    if (unit.kind == Unit::Kind::function || unit.macro != nullptr || unit.is_template) continue;
    for (const Declarator& declarator : unit.declarators) {
      const std::string name = unit.scope + std::string(declarator.name->text);
      if (expands_to_any(program, declarator.type, "__constant__") && std::ranges::count(names, name) == 0) {
        names.push_back(name);
      }
    }
  }
  return names;
}

}  // namespace lt
