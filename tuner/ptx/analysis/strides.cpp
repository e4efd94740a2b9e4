#include "tuner/ptx/analysis/strides.hpp"

#include <algorithm>
#include <bit>

#include "tuner/ptx/analysis/constants.hpp"

namespace lt::ptx {
namespace {

using MaybeStride = std::optional<Stride>;

Stride of_number(std::uint64_t number) { return {0, std::countr_zero(number)}; }

MaybeStride sum_of(const MaybeStride& a, const MaybeStride& b) {
  return a && b ? MaybeStride({a->step + b->step, std::min(a->zero_bits, b->zero_bits)}) : std::nullopt;
}

MaybeStride scaled(const MaybeStride& value, std::uint64_t factor) {
  return value ? MaybeStride({value->step * factor, std::min(value->zero_bits + std::countr_zero(factor), 64)})
               : std::nullopt;
}

class StrideTracker {
 public:
  StrideTracker(const Flow& flow, int copies)
      : flow_(flow), constants_(flow), copies_(copies), strides_(flow.names().size()), is_set_(flow.names().size()) {
    for (NameId id = 0; id < strides_.size(); ++id) {
      const Name& name = flow.names()[id];
      is_set_[id] = name.kind != Name::Kind::reg;
      if (is_set_[id] && !name.is_local) strides_[id] = name.text == copy_register ? Stride{1, 64} : Stride();
    }
  }

  // Unless the thread ends there, what a copy sets alone lives on where they run together again.
  void forget_what_outlives(const BranchRegion& region) {
    const std::vector<Instruction>& instructions = flow_.instructions();
    if (region.join == instructions.size() ||
        (instructions[region.join].statement->is("ret") && !instructions[region.join].guard))
      return;
    const auto is_inside = [&](std::size_t index) { return region.contains[index]; };
    for (std::size_t index = 0; index < instructions.size(); ++index) {
      for (const NameId name : is_inside(index) ? instructions[index].results() : Operand()) {
        if (!flow_.has_one_definition(name) || !std::ranges::all_of(flow_.users_of(name), is_inside))
          is_set_[name] = true;
      }
    }
  }

  // A register that is set in several places gets what holds for all of them.
  std::vector<MaybeStride> strides() && {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const std::size_t index : flow_.in_dominator_order()) {
        const Instruction& instruction = flow_.instructions()[index];
        const MaybeStride result = instruction.has_result ? result_of(instruction) : std::nullopt;
        for (const NameId name : instruction.results()) has_changed |= merge(name, result);
      }
    }
    return std::move(strides_);
  }

 private:
  bool merge(NameId name, MaybeStride more) {
    const MaybeStride before = strides_[name];
    if (is_set_[name] && more) {
      more = before && before->step == more->step
                 ? MaybeStride({more->step, std::min(before->zero_bits, more->zero_bits)})
                 : std::nullopt;
    }
    is_set_[name] = true;
    return (strides_[name] = more) != before;
  }

  bool is_common(NameId name) const { return strides_[name] && strides_[name]->step == 0; }

  // A wider type has the same steps only if none of them can carry out of the low bits.
  MaybeStride operand(const Instruction& instruction, std::size_t index, bool is_widened = false) const {
    if (const auto number = constants_.of(instruction, index)) return of_number(*number);
    const Operand names = instruction.operands[index];
    if (names.size() != 1 || instruction.statement->operands[index] != flow_.names()[names.front()].text)
      return std::nullopt;
    const MaybeStride& stride = strides_[names.front()];
    if (!stride || !is_widened) return stride;
    const int room_bits =
        std::min(stride->zero_bits, static_cast<int>(IntegerType(instruction.statement->type()).bits) - 1);
    const Uint128 reach = Uint128{stride->step} * static_cast<unsigned>(copies_ - 1);
    return reach < Uint128{1} << room_bits ? stride : std::nullopt;
  }

  MaybeStride product_of(const Instruction& instruction) const {
    const bool is_wide = instruction.statement->has_modifier("wide");
    const IntegerType type(instruction.statement->type());
    for (const std::size_t index : {1U, 2U}) {
      if (const auto factor = constants_.of(instruction, index))
        return scaled(operand(instruction, 3 - index, is_wide), type.wrapped(*factor));
    }
    const MaybeStride a = operand(instruction, 1);
    const MaybeStride b = operand(instruction, 2);
    return a && b && a->step == 0 && b->step == 0 ? MaybeStride({0, std::min(a->zero_bits + b->zero_bits, 64)})
                                                  : std::nullopt;
  }

  MaybeStride of_arithmetic(const Instruction& instruction) const {
    const Statement& statement = *instruction.statement;
    const std::string_view operation = std::string_view(statement.head).substr(0, statement.head.rfind('.'));
    const auto is = [&](std::string_view name, std::size_t inputs) {
      return operation == name && instruction.inputs().size() == inputs;
    };
    if (IntegerType(statement.type()).bits < 32 || instruction.results().size() != 1) return std::nullopt;
    if (is("mov", 1) || is("cvta.to.global", 1) || is("cvt.u32", 1)) return operand(instruction, 1);
    if (is("cvt.u64", 1) || is("cvt.s64", 1)) return operand(instruction, 1, true);
    if (is("add", 2)) return sum_of(operand(instruction, 1), operand(instruction, 2));
    if (is("sub", 2)) return sum_of(operand(instruction, 1), scaled(operand(instruction, 2), UINT64_MAX));
    if (is("mul.lo", 2) || is("mul.wide", 2)) return product_of(instruction);
    if (is("mad.lo", 3) || is("mad.wide", 3)) return sum_of(product_of(instruction), operand(instruction, 3));
    const std::optional<std::uint64_t> number =
        instruction.inputs().size() == 2 ? constants_.of(instruction, 2) : std::nullopt;
    const MaybeStride first = number ? operand(instruction, 1) : std::nullopt;
    if (first && is("shl", 2) && *number < 32) return scaled(first, std::uint64_t{1} << *number);
    if (first && is("and", 2) && first->step == 0)
      return Stride{0, std::max(first->zero_bits, std::countr_zero(*number))};
    return std::nullopt;
  }

  MaybeStride result_of(const Instruction& instruction) const {
    if ((instruction.effect != Effect::none && !reads_constant_memory(instruction)) ||
        (instruction.guard && !is_common(*instruction.guard)))
      return std::nullopt;
    if (reads_carry(*instruction.statement)) return std::nullopt;
    if (const MaybeStride stride = of_arithmetic(instruction)) return stride;
    const auto has_only_common = [&](Operand names) {
      return std::ranges::all_of(names, [&](NameId name) { return is_common(name); });
    };
    return std::ranges::all_of(instruction.inputs(), has_only_common) ? MaybeStride(Stride()) : std::nullopt;
  }

  const Flow& flow_;
  Constants constants_;
  int copies_;
  std::vector<MaybeStride> strides_;
  std::vector<bool> is_set_;
};

}  // namespace

std::vector<std::optional<Stride>> strides_of(const Flow& flow, int copies, const std::vector<BranchRegion>& regions) {
  StrideTracker tracker(flow, copies);
  for (const BranchRegion& region : regions) tracker.forget_what_outlives(region);
  return std::move(tracker).strides();
}

}  // namespace lt::ptx
