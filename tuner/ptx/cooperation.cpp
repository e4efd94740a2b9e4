#include <fmt/core.h>
#include <algorithm>

#include "tuner/ptx/analysis.hpp"

namespace lt::ptx {
namespace {

bool is_position(std::string_view name) {
  const std::string_view vector = name.substr(0, name.find('.'));
  return name.size() == vector.size() + 2 && name.back() >= 'x' &&
         (vector == "%tid" || vector == "%ntid" || vector == "%ctaid" || vector == "%nctaid");
}

std::optional<std::string> why_cooperates(const Module& module, const Flow& flow, const Instruction& instruction) {
  const Statement& statement = *instruction.statement;
  const std::string_view opcode = statement.opcode();
  if (instruction.effect == Effect::unknown) return fmt::format("cannot tell what {} does", statement.head);
  if (opcode == "bar" || opcode == "barrier") return fmt::format("it has a barrier ({})", statement.head);
  if (statement.has_modifier("shared")) return "it uses shared memory";
  if (instruction.effect == Effect::cooperation) return fmt::format("it has a warp operation ({})", statement.head);
  if (instruction.effect == Effect::fence || statement.has_modifier("volatile") || statement.has_modifier("acquire") ||
      (instruction.effect == Effect::load && (statement.has_modifier("relaxed") || statement.has_modifier("cv"))))
    return fmt::format("its threads may wait for each other ({})", statement.head);
  const auto is_used = [&](NameId name) { return !flow.users_of(name).empty(); };
  if (instruction.effect == Effect::atomic && std::ranges::any_of(instruction.results(), is_used))
    return fmt::format("it uses the result of an atomic, which depends on the order of the threads ({})",
                       statement.head);
  if (instruction.effect == Effect::atomic && (statement.has_modifier("exch") || statement.has_modifier("cas")))
    return fmt::format("the order of the threads decides what {} leaves", statement.head);
  if (instruction.effect != Effect::call) return std::nullopt;
  const std::string_view callee = callee_of(statement);
  if (module.find(callee) != nullptr || callee == "vprintf" || callee == "__assertfail") return std::nullopt;
  return callee.starts_with('%') ? "cannot tell what a call through a pointer does"
                                 : fmt::format("cannot tell what the call of {} does", callee);
}

}  // namespace

std::vector<const Function*> with_callees(const Module& module, const Function& kernel) {
  std::map<std::string_view, const Function*> others;
  for (const Function& function : module.functions) {
    if (&function != &kernel) others[function.name] = &function;
  }
  std::vector<const Function*> functions{&kernel};
  for (std::size_t next = 0; next < functions.size(); ++next) {
    for (const Statement& statement : functions[next]->body) {
      if (statement.kind != Statement::Kind::instruction || statement.opcode() != "call") continue;
      if (const auto callee = others.extract(callee_of(statement))) functions.push_back(callee.mapped());
    }
  }
  return functions;
}

std::optional<std::string> why_threads_cooperate(const Module& module, const Function& kernel) {
  if (kernel.directives.find("cluster") != std::string::npos) return "it runs in clusters";
  for (const Function* function : with_callees(module, kernel)) {
    const Flow flow(module, *function);
    for (const Instruction& instruction : flow.instructions()) {
      if (auto why = why_cooperates(module, flow, instruction)) return why;
    }
    for (NameId id = 0; const Name& name : flow.names()) {
      if (flow.users_of(id++).empty()) continue;
      if (name.is_shared) return "it uses shared memory";
      if (name.kind == Name::Kind::special_register && !is_position(name.text))
        return fmt::format("it reads {}", name.text);
    }
  }
  return std::nullopt;
}

}  // namespace lt::ptx
