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

struct Instruction {
  const Statement* statement = nullptr;
  Effect effect = Effect::unknown;
  std::vector<std::vector<NameId>> operands;
  std::optional<NameId> guard;
  bool has_result = false;  // in its first operand
  std::size_t block = 0;

  std::span<const NameId> results() const {
    return has_result ? std::span(operands.front()) : std::span<const NameId>();
  }
  std::span<const std::vector<NameId>> inputs() const { return std::span(operands).subspan(has_result ? 1 : 0); }
};

// A function's instructions, its control-flow graph, and who defines and uses each register. It refers to both
// arguments.
class Flow {
 public:
  Flow(const Module& module, const Function& function);

  const std::vector<Name>& names() const { return names_; }
  const std::vector<Instruction>& instructions() const { return instructions_; }
  // Indices of instructions.
  const std::vector<std::size_t>& users_of(NameId name) const { return users_[name]; }
  // Each after the instructions that always run before it. Those that never run are left out.
  const std::vector<std::size_t>& in_dominator_order() const { return order_; }

  // Whether one instruction gives the register its value, and always runs before those that use it.
  bool has_one_definition(NameId name) const { return has_one_definition_[name]; }
  // Whether it is a conditional branch that repeats or leaves a loop.
  bool decides_loop(std::size_t instruction) const;

 private:
  void resolve_names(const Module& module, const Function& function);
  std::vector<std::size_t> targets_of(const Instruction& instruction) const;
  // Gives each block's first instruction, and then the end.
  std::vector<std::size_t> split_into_blocks();
  void find_dominators();

  std::vector<Name> names_;
  std::vector<Instruction> instructions_;
  std::vector<std::vector<std::size_t>> users_;
  std::vector<std::size_t> order_;
  std::vector<bool> has_one_definition_;
  std::vector<int> loop_depths_;  // by instruction
};

// The function that a call names, or the register of an indirect one.
std::string_view callee_of(const Statement& call);

}  // namespace lt::ptx
