#include <algorithm>
#include <bitset>
#include <deque>

#include "tuner/ptx/analysis/analysis.hpp"

namespace lt::ptx {
namespace {

constexpr std::size_t most_slots = 128;
using SlotBits = std::bitset<most_slots>;

// What may have gone into a register. Each member only ever turns on.
struct Origin {
  SlotBits values;    // the slots that it was computed from
  SlotBits pointers;  // those of them that it may point into
  bool may_be_loaded_pointer = false;
  bool may_lack_base = false;  // it may be built on no pointer or variable that is known
  bool may_be_variable = false;
  bool may_be_passed = false;  // it may come from a call's argument or result, or from local memory

  bool operator==(const Origin&) const = default;
};

bool is_private(const Statement& statement) {
  return statement.has_modifier("shared") || statement.has_modifier("local") || statement.has_modifier("param") ||
         statement.has_modifier("const");
}

// Whether the loads after it may have to see what another kernel, or the host, has written during the launch.
bool may_acquire(const Instruction& instruction) {
  const Statement& statement = *instruction.statement;
  if (instruction.effect == Effect::none || statement.has_modifier("cta") || statement.has_modifier("shared"))
    return false;
  return statement.is("fence") || statement.is("membar") || statement.has_modifier("acquire") ||
         statement.has_modifier("acq_rel");
}

bool reads_passed_value(const Instruction& instruction) {
  return instruction.effect == Effect::call ||
         (instruction.effect == Effect::load && instruction.statement->has_modifier("local"));
}

// Follows values through one function, in whatever order its instructions run.
class OriginTracker {
 public:
  OriginTracker(const Flow& flow, bool is_kernel, const Slots& pointers, Slots& passed)
      : flow_(flow), is_kernel_(is_kernel), pointers_(pointers), passed_(passed), origins_(flow.names().size()) {
    for (NameId id = 0; id < origins_.size(); ++id) {
      const Name::Kind kind = flow.names()[id].kind;
      const bool is_argument = kind == Name::Kind::parameter && !is_kernel;
      origins_[id] = {.may_be_loaded_pointer = is_argument,
                      .may_lack_base = is_argument || kind == Name::Kind::special_register || kind == Name::Kind::other,
                      .may_be_variable = kind == Name::Kind::variable,
                      .may_be_passed = is_argument};
    }
    std::deque<std::size_t> waiting(flow.in_dominator_order().begin(), flow.in_dominator_order().end());
    std::vector<bool> is_waiting(flow.instructions().size(), true);
    for (; !waiting.empty(); waiting.pop_front()) {
      is_waiting[waiting.front()] = false;
      for (const NameId changed : update(flow.instructions()[waiting.front()])) {
        for (const std::size_t user : flow.users_of(changed)) {
          if (!is_waiting[user]) waiting.push_back(user);
          is_waiting[user] = true;
        }
      }
    }
  }

  void add_to(ArgumentUse& use) const {
    for (const Instruction& instruction : flow_.instructions()) {
      const bool passes = instruction.effect == Effect::call ||
                          (instruction.effect == Effect::store && (instruction.statement->has_modifier("param") ||
                                                                   instruction.statement->has_modifier("local")));
      if (!passes) continue;
      for (const Operand operand : instruction.inputs()) add_scalars({origin_of(operand).values}, passed_);
    }
    for (const std::size_t index : flow_.in_dominator_order()) {
      const Instruction& instruction = flow_.instructions()[index];
      if (instruction.guard)
        add_scalars(origins_[*instruction.guard], flow_.decides_loop(index) ? use.loop_counts : use.branches);
      if (instruction.statement->opcode() == "brx" && !instruction.operands.empty())
        add_scalars(origin_of(instruction.operands.front()), use.branches);
      if (instruction.effect == Effect::none) continue;
      for (std::size_t operand = 0; operand < instruction.operands.size(); ++operand) {
        if (instruction.statement->operands[operand].starts_with('[')) add_access(instruction, operand, use);
      }
    }
  }

 private:
  Origin origin_of(Operand operand) const {
    Origin origin;
    for (const NameId name : operand) merge(origin, origins_[name]);
    return origin;
  }

  static void merge(Origin& into, const Origin& more) {
    into = {into.values | more.values,
            into.pointers | more.pointers,
            into.may_be_loaded_pointer || more.may_be_loaded_pointer,
            into.may_lack_base || more.may_lack_base,
            into.may_be_variable || more.may_be_variable,
            into.may_be_passed || more.may_be_passed};
  }

  Origin of_slot(const ParameterSlot& slot, std::size_t bytes) {
    auto known = std::ranges::find(slots_, slot);
    if (known == slots_.end() && slots_.size() < most_slots) known = slots_.insert(slots_.end(), slot);
    if (known == slots_.end()) return {.may_be_loaded_pointer = true, .may_lack_base = true};
    SlotBits bit;
    bit.set(static_cast<std::size_t>(known - slots_.begin()));
    const bool is_pointer = bytes == 8 && pointers_.contains(slot);
    return {.values = bit, .pointers = is_pointer ? bit : SlotBits(), .may_lack_base = !is_pointer};
  }

  bool may_be_pointer(Operand operand) const {
    const Origin origin = origin_of(operand);
    return origin.pointers.any() || origin.may_be_loaded_pointer;
  }

  Origin result_of(const Instruction& instruction) const {
    const Statement& statement = *instruction.statement;
    const std::string_view opcode = statement.opcode();
    Origin result;
    for (const Operand operand : instruction.inputs()) merge(result, origin_of(operand));
    const auto inputs = instruction.inputs();
    const auto lacks_base = [&](Operand operand) {
      const Origin origin = origin_of(operand);
      return origin.may_lack_base || (origin.pointers.none() && !origin.may_be_variable);
    };
    if (instruction.effect != Effect::none || (opcode == "mov" && inputs.size() == 1 && inputs.front().size() > 1))
      return {.values = result.values,
              .may_be_loaded_pointer = true,
              .may_lack_base = true,
              .may_be_passed = result.may_be_passed || reads_passed_value(instruction)};
    if (opcode == "mov" || opcode == "cvta") return result;
    if (opcode == "selp" && inputs.size() == 3) {
      result.may_lack_base = origin_of(inputs[0]).may_lack_base || origin_of(inputs[1]).may_lack_base;
      result.may_be_loaded_pointer =
          origin_of(inputs[0]).may_be_loaded_pointer || origin_of(inputs[1]).may_be_loaded_pointer;
    } else if (opcode == "add" || opcode == "and" || opcode == "or") {
      result.may_lack_base = std::ranges::all_of(inputs, lacks_base);
    } else if ((opcode == "mad" && inputs.size() == 3) || (opcode == "sub" && inputs.size() == 2)) {
      const Operand base = opcode == "mad" ? inputs.back() : inputs.front();
      // The difference of two pointers is an offset.
      result.may_lack_base = lacks_base(base) || (opcode == "sub" && may_be_pointer(inputs.back()));
      result.may_be_loaded_pointer = origin_of(base).may_be_loaded_pointer;
    } else {
      // An index, once it is scaled or extended, is no pointer.
      result.may_lack_base = true;
      result.may_be_loaded_pointer &= opcode == "xor" || opcode == "min" || opcode == "max";
    }
    return result;
  }

  // Gives the registers that have changed.
  std::vector<NameId> update(const Instruction& instruction) {
    std::vector<NameId> changed;
    if (!instruction.has_result) return changed;
    std::optional<ParameterSlot> slot = is_kernel_ ? slot_read_by(flow_, instruction) : std::nullopt;
    const std::size_t bytes = bytes_of_type(instruction.statement->type());
    const Origin computed = result_of(instruction);
    for (const NameId name : instruction.results()) {
      const Origin before = origins_[name];
      merge(origins_[name], slot ? of_slot(*slot, bytes) : computed);
      if (flow_.names()[name].bytes < 8) origins_[name].may_be_loaded_pointer = false;
      if (origins_[name] != before) changed.push_back(name);
      if (slot) slot->offset += bytes;
    }
    return changed;
  }

  Slots slots_in(const SlotBits& bits) const {
    Slots slots;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      if (bits[index]) slots.insert(slots_[index]);
    }
    return slots;
  }

  void add_scalars(const Origin& origin, Slots& scalars) const {
    for (const ParameterSlot& slot : slots_in(origin.values)) {
      if (!pointers_.contains(slot)) scalars.insert(slot);
    }
    if (origin.may_be_passed) scalars.insert(passed_.begin(), passed_.end());
  }

  void add_access(const Instruction& instruction, std::size_t operand, ArgumentUse& use) const {
    const Statement& statement = *instruction.statement;
    const Origin address = origin_of(instruction.operands[operand]);
    // The name of a call's argument stands for its value, and is no address that was computed from it.
    add_scalars(statement.has_modifier("param") ? Origin{address.values} : address, use.addresses);
    const bool is_copy = statement.opcode() == "cp";
    if (is_copy ? operand == 0 : is_private(statement)) return;
    // A texture's handle stands beside its coordinates.
    const Origin base = instruction.effect == Effect::texture && !instruction.operands[operand].empty()
                            ? origins_[instruction.operands[operand].front()]
                            : address;
    const bool is_traced =
        !base.may_lack_base && !base.may_be_loaded_pointer && (base.pointers.any() || base.may_be_variable);
    const Slots pointers = is_traced ? slots_in(base.pointers) : pointers_;
    const bool only_reads = is_copy || instruction.effect == Effect::load || instruction.effect == Effect::texture ||
                            statement.has_modifier("load");
    const bool only_writes = instruction.effect == Effect::store || statement.has_modifier("store");
    if (!only_writes) use.reads.insert(pointers.begin(), pointers.end());
    use.has_untraced_write |= !only_reads && !is_traced;
    if (!only_reads) use.writes.insert(pointers.begin(), pointers.end());
    if (is_traced && !base.may_be_variable && statement.is_plain_global("ld") && !statement.has_modifier("nc"))
      use.loads.emplace_hint(use.loads.end(), &statement, pointers);
  }

  const Flow& flow_;
  bool is_kernel_;
  const Slots& pointers_;
  Slots& passed_;  // the scalars that the kernel hands to a call or keeps in local memory
  std::vector<ParameterSlot> slots_;
  std::vector<Origin> origins_;
};

}  // namespace

std::optional<ParameterSlot> slot_read_by(const Flow& flow, const Instruction& instruction) {
  const Statement& statement = *instruction.statement;
  if (instruction.effect != Effect::load || !statement.has_modifier("param") || instruction.operands.size() != 2 ||
      instruction.operands[1].size() != 1)
    return std::nullopt;
  const Name& name = flow.names()[instruction.operands[1].front()];
  // A vector with a gap would shift the slots after it.
  const auto elements = static_cast<std::size_t>(std::ranges::count(statement.operands[0], ',')) + 1;
  if (name.kind != Name::Kind::parameter || instruction.results().size() != elements) return std::nullopt;
  const std::optional<Address> address = address_in(statement.operands[1]);
  return address ? std::optional(ParameterSlot{name.position, address->offset}) : std::nullopt;
}

std::set<std::pair<ParameterSlot, std::size_t>> slots_read_by(const Flow& kernel) {
  std::set<std::pair<ParameterSlot, std::size_t>> slots;
  for (const Instruction& instruction : kernel.instructions()) {
    std::optional<ParameterSlot> slot = slot_read_by(kernel, instruction);
    const std::size_t bytes = slot ? bytes_of_type(instruction.statement->type()) : 0;
    if (bytes == 0 || bytes > 8) continue;
    for (const NameId id : instruction.results()) {
      if (kernel.names()[id].bytes >= 2 && kernel.names()[id].bytes <= 8) slots.emplace(*slot, bytes);
      slot->offset += bytes;
    }
  }
  return slots;
}

ArgumentUse argument_use(const KernelFlows& flows, const Slots& pointers) {
  ArgumentUse use;
  Slots passed;
  bool acquires = false;
  for (const Flow& flow : flows.functions) {
    OriginTracker(flow, &flow == &flows.kernel(), pointers, passed).add_to(use);
    for (const Instruction& instruction : flow.instructions()) {
      acquires |= may_acquire(instruction);
      const std::string_view callee = instruction.effect == Effect::call ? callee_of(*instruction.statement) : "";
      const bool is_foreign =
          !callee.empty() && callee != "vprintf" && callee != "__assertfail" && flows.module.find(callee) == nullptr;
      if (instruction.effect != Effect::unknown && !is_foreign) continue;
      use.reads = use.writes = pointers;
      use.has_untraced_write = true;
    }
  }
  if (acquires) use.loads.clear();
  return use;
}

}  // namespace lt::ptx
