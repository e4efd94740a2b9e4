#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tuner/ptx/module.hpp"

namespace lt::ptx {

using NameId = std::uint32_t;

// Something that an operand names, with the scopes resolved.
struct Name {
  enum class Kind : std::uint8_t { reg, special_register, parameter, variable, label, other };

  Kind kind = Kind::other;
  std::string_view text;
  std::size_t bytes = 0;
  std::size_t position = 0;  // of a parameter among its function's; of a label among the instructions
  bool is_shared = false;
  bool is_local = false;
  std::size_t alignment_bytes = 0;  // 0 where the declaration does not say
};

// What an instruction does, beyond computing its result.
enum class Effect : std::uint8_t {
  none,
  control,  // a branch, or the thread's end
  call,
  load,
  store,
  atomic,
  texture,  // reads through a handle
  fence,
  cooperation,  // a barrier, or an operation of a whole warp
  unknown,
};

// The names in one operand.
using Operand = std::span<const NameId>;

struct Instruction {
  const Statement* statement = nullptr;
  Effect effect = Effect::unknown;
  std::span<const Operand> operands;
  std::optional<NameId> guard;
  bool has_result = false;  // in its first operand
  std::size_t block = 0;

  Operand results() const { return has_result ? operands.front() : Operand(); }
  std::span<const Operand> inputs() const { return operands.subspan(has_result ? 1 : 0); }
};

// A function's instructions, its control-flow graph, and who defines and uses each register. It refers to both
// arguments.
class Flow {
 public:
  Flow(const Module& module, const Function& function);
  Flow(const Flow&) = delete;
  Flow(Flow&&) = default;

  const Function& function() const { return *function_; }
  const std::vector<Name>& names() const { return names_; }
  const std::vector<Instruction>& instructions() const { return instructions_; }
  // Indices of instructions.
  std::span<const std::size_t> users_of(NameId name) const {
    return std::span(users_).subspan(first_users_[name], first_users_[name + 1] - first_users_[name]);
  }
  // Each after the instructions that always run before it. Those that never run are left out.
  const std::vector<std::size_t>& in_dominator_order() const { return order_; }

  // Of each basic block. One more block, which is empty and comes last, stands for the function's end.
  const std::vector<std::vector<std::size_t>>& successors() const { return successors_; }
  // The index of a block's first instruction, or for one past the last block, the number of instructions.
  std::size_t start_of(std::size_t block) const { return starts_[block]; }
  // Whether every thread that ends has run the instruction's block.
  bool always_runs(const Instruction& instruction) const { return always_runs_[instruction.block]; }

  // Whether one instruction gives the register its value, and always runs before those that use it.
  bool has_one_definition(NameId name) const { return has_one_definition_[name]; }
  // Whether it is a conditional branch that repeats or leaves a loop.
  bool decides_loop(std::size_t instruction) const;

 private:
  void resolve_names(const Module& module, const Function& function);
  std::vector<std::size_t> targets_of(const Instruction& instruction) const;
  void split_into_blocks();
  void find_users();
  void find_dominators();

  const Function* function_;
  std::vector<Name> names_;
  std::vector<Instruction> instructions_;
  // A module may have millions of operands, so each kind of list lies in one array.
  std::vector<NameId> names_in_operands_;
  std::vector<Operand> operands_;
  std::vector<std::size_t> users_;
  std::vector<std::size_t> first_users_;  // by name
  std::vector<std::size_t> order_;
  std::vector<std::size_t> starts_;
  std::vector<std::vector<std::size_t>> successors_;
  std::vector<bool> always_runs_;
  std::vector<bool> has_one_definition_;
  std::vector<int> loop_depths_;  // by instruction
};

// A kernel, and every function that it may call by name. It refers to both arguments.
struct KernelFlows {
  KernelFlows(const Module& whole, const Function& kernel);

  const Flow& kernel() const { return functions.front(); }
  std::span<const Flow> callees() const { return std::span(functions).subspan(1); }

  const Module& module;
  std::vector<Flow> functions;
};

// Whether it is a load from memory that stays the same during a launch.
bool reads_constant_memory(const Instruction& instruction);

// The carry flag is an input that no operand names.
bool reads_carry(const Statement& statement);

// The function that a call names, or the register of an indirect one.
std::string_view callee_of(const Statement& call);

}  // namespace lt::ptx
