#include "tuner/ptx/rewrite/share_variables.hpp"

#include <algorithm>
#include <set>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/ptx/analysis/flow.hpp"

namespace lt::ptx {
namespace {

using VariableNames = std::set<std::string, std::less<>>;

// Strings and the tables of the maths library never change, so a copy serves.
bool is_shareable(const Variable* variable) {
  return variable != nullptr && (variable->is_in("global") || variable->is_in("const")) &&
         !variable->name.starts_with("$str") && !variable->name.starts_with("__cudart") &&
         !variable->name.starts_with("__unnamed") && !variable->name.starts_with("__const_$");
}

// The program's other kernels would call the copy in this module, which has its own variables.
bool takes_a_functions_address(const Module& module, const Statement& statement) {
  return !statement.is("call") && std::ranges::any_of(statement.operands, [&](const std::string& operand) {
    return module.find(operand) != nullptr;
  });
}

VariableNames shareable_variables(const Module& module, const Flow& flow) {
  for (const Instruction& instruction : flow.instructions()) {
    const Statement& statement = *instruction.statement;
    if (statement.is("call") && callee_of(statement).starts_with('%')) refuse({}, "it calls through a pointer");
    if (takes_a_functions_address(module, statement)) refuse({}, "it takes the address of a function");
    if (statement.is("isspacep") && statement.has_modifier("const")) refuse({}, "it asks what is constant memory");
  }
  VariableNames names;
  for (const Name& name : flow.names()) {
    if (name.kind == Name::Kind::variable && is_shareable(module.find_variable(name.text))) names.emplace(name.text);
  }
  return names;
}

// A constant bank belongs to one module, but its memory has a global address as well. Nothing tells which variable an
// address in a register is from, so they all move.
void move_constants_to_global_memory(Module& module) {
  const auto move = [](std::string& text) { text = replace_all(std::move(text), ".const ", ".global "); };
  for (Function& function : module.functions) {
    move(function.text_before);
    for (Statement& statement : function.body) {
      if (statement.kind == Statement::Kind::directive) move(statement.head);
      if (statement.kind == Statement::Kind::instruction && statement.has_modifier("const"))
        statement.head = replace_all(statement.head, ".const", statement.is("ld") ? ".global.nc" : ".global");
    }
  }
  move(module.text_after);
}

void read_addresses(Function& function, const VariableNames& names, std::string_view prefix) {
  const auto replaced = [&](std::string_view name) {
    return names.contains(name) ? fmt::format("%{}{}_", prefix, name) : std::string(name);
  };
  for (Statement& statement : function.body) {
    for (std::string& operand : statement.operands) operand = with_names(operand, replaced);
  }
  std::string code;
  for (const std::string& name : names)
    code += fmt::format(".reg .b64 {0}; ld.const.u64 {0}, [{1}{2}];", replaced(name), prefix, name);
  const std::vector<Statement> loads = parse_statements(code);
  function.body.insert(function.body.begin(), loads.begin(), loads.end());
}

}  // namespace

void share_variables(Module& module, std::string_view kernel, std::string_view prefix) {
  std::map<std::string, VariableNames> by_function;
  bool has_constants = false;
  for (const KernelFlows flows(module, *module.find(kernel)); const Flow& flow : flows.functions) {
    const VariableNames& names = by_function[flow.function().name] = shareable_variables(module, flow);
    has_constants |=
        std::ranges::any_of(names, [&](const auto& name) { return module.variables.at(name).is_in("const"); });
  }
  if (has_constants) move_constants_to_global_memory(module);
  VariableNames declared;
  for (Function& function : module.functions) {
    for (const std::string& name : by_function[function.name]) {
      if (declared.insert(name).second)
        function.text_before += fmt::format("\n.visible .const .align 8 .u64 {0}{1} = {1};\n", prefix, name);
    }
    read_addresses(function, by_function[function.name], prefix);
  }
}

}  // namespace lt::ptx
