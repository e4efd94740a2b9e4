#include <fmt/core.h>
#include <algorithm>

#include "tuner/ptx/analysis/analysis.hpp"

namespace lt::ptx {
namespace {

using Why = std::optional<std::string>;

bool is_position(std::string_view name) {
  const std::string_view vector = name.substr(0, name.find('.'));
  return name.size() == vector.size() + 2 && name.back() >= 'x' &&
         (vector == "%tid" || vector == "%ntid" || vector == "%ctaid" || vector == "%nctaid");
}

bool is_lane(std::string_view name) { return name == "%laneid" || name.starts_with("%lanemask_"); }

Why why_unknown(const Module& module, const Instruction& instruction) {
  const Statement& statement = *instruction.statement;
  if (instruction.effect == Effect::unknown) return fmt::format("cannot tell what {} does", statement.head);
  if (instruction.effect != Effect::call) return std::nullopt;
  const std::string_view callee = callee_of(statement);
  if (module.find(callee) != nullptr || callee == "vprintf" || callee == "__assertfail") return std::nullopt;
  return callee.starts_with('%') ? "cannot tell what a call through a pointer does"
                                 : fmt::format("cannot tell what the call of {} does", callee);
}

Why why_order_matters(const Flow& flow, const Instruction& instruction) {
  if (instruction.effect == Effect::none) return std::nullopt;
  const Statement& statement = *instruction.statement;
  if (instruction.effect == Effect::fence || statement.has_modifier("volatile") || statement.has_modifier("acquire") ||
      (instruction.effect == Effect::load && (statement.has_modifier("relaxed") || statement.has_modifier("cv"))))
    return fmt::format("its threads may wait for each other ({})", statement.head);
  const bool is_atomic_store =
      instruction.effect == Effect::store && (statement.has_modifier("relaxed") || statement.has_modifier("release"));
  if (instruction.effect != Effect::atomic && !is_atomic_store) return std::nullopt;
  if (std::ranges::any_of(instruction.results(), [&](NameId name) { return !flow.users_of(name).empty(); }))
    return fmt::format("it uses the result of an atomic, which depends on the order of the threads ({})",
                       statement.head);
  if (is_atomic_store || statement.has_modifier("exch") || statement.has_modifier("cas"))
    return fmt::format("the order of the threads decides what {} leaves", statement.head);
  return std::nullopt;
}

// Whether it promises that all threads of a warp have the same address, or take the same way.
bool assumes_uniform_warp(const Instruction& instruction) {
  const Statement& statement = *instruction.statement;
  return statement.is("ldu") || ((instruction.guard || statement.is("brx")) && statement.has_modifier("uni"));
}

Why why_threads_meet(const Flow& flow, const Instruction& instruction) {
  if (instruction.effect == Effect::none && !instruction.statement->is("cvta")) return std::nullopt;
  const Statement& statement = *instruction.statement;
  if (statement.is("bar") || statement.is("barrier")) return fmt::format("it has a barrier ({})", statement.head);
  if (statement.has_modifier("shared")) return "it uses shared memory";
  if (instruction.effect == Effect::cooperation || assumes_uniform_warp(instruction))
    return fmt::format("it has a warp operation ({})", statement.head);
  if (instruction.effect == Effect::atomic && statement.has_modifier("cta"))
    return fmt::format("it has an operation that is atomic only within a block ({})", statement.head);
  return why_order_matters(flow, instruction);
}

Why why_blocks_meet(const Flow& flow, const Instruction& instruction) {
  const Statement& statement = *instruction.statement;
  if (statement.has_modifier("cluster") || statement.head.find("::cluster") != std::string::npos)
    return "it runs in clusters";
  return statement.has_modifier("shared") ? std::nullopt : why_order_matters(flow, instruction);
}

// The first reason that `of_instruction` gives, or that `of_name` gives for a name that is read.
Why first_reason(const KernelFlows& flows, const auto& of_instruction, const auto& of_name) {
  if (flows.kernel().function().directives.find("cluster") != std::string::npos) return "it runs in clusters";
  for (const Flow& flow : flows.functions) {
    for (const Instruction& instruction : flow.instructions()) {
      if (Why why = why_unknown(flows.module, instruction)) return why;
      if (Why why = of_instruction(flow, instruction)) return why;
    }
    for (NameId id = 0; const Name& name : flow.names()) {
      if (flow.users_of(id++).empty()) continue;
      if (Why why = of_name(name)) return why;
    }
  }
  return std::nullopt;
}

Why why_place_matters(const Name& name) {
  if (name.kind != Name::Kind::special_register || is_position(name.text)) return std::nullopt;
  return fmt::format("it reads {}", name.text);
}

}  // namespace

Why why_threads_cooperate(const KernelFlows& flows) {
  return first_reason(flows, why_threads_meet, [](const Name& name) {
    return name.is_shared ? "it uses shared memory" : why_place_matters(name);
  });
}

Why why_blocks_cooperate(const KernelFlows& flows) {
  return first_reason(flows, why_blocks_meet,
                      [](const Name& name) { return is_lane(name.text) ? std::nullopt : why_place_matters(name); });
}

}  // namespace lt::ptx
