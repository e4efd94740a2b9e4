#include "tuner/ptx/analysis/constants.hpp"

#include <algorithm>

namespace lt::ptx {
namespace {

using Number = std::uint64_t;

Number high_half(Number a, Number b, const IntegerType& type) {
  const auto widened = [&](Number number) {
    return type.is_signed ? static_cast<Uint128>(static_cast<std::int64_t>(number)) : number;
  };
  return static_cast<Number>(widened(a) * widened(b) >> type.bits);
}

std::optional<Number> fold_two(std::string_view operation, Number a, Number b, const IntegerType& type) {
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  const bool is_less = type.is_signed ? signed_a < signed_b : a < b;
  const bool are_positive = signed_a >= 0 && signed_b > 0;
  if (operation == "add") return a + b;
  if (operation == "sub") return a - b;
  if (operation == "mul.lo" || operation == "mul.wide") return a * b;
  if (operation == "mul.hi") return high_half(a, b, type);
  if (operation == "and") return a & b;
  if (operation == "or") return a | b;
  if (operation == "min") return is_less ? a : b;
  if (operation == "max") return is_less ? b : a;
  if (operation == "div" && are_positive) return a / b;
  if (operation == "rem" && are_positive) return a % b;
  return std::nullopt;
}

std::optional<Number> fold(const Statement& statement, const std::vector<Number>& in) {
  const IntegerType type(statement.type());
  const std::string_view operation = std::string_view(statement.head).substr(0, statement.head.rfind('.'));
  if (type.bits == 0 || in.empty()) return std::nullopt;
  const Number a = type.wrapped(in[0]);
  if (in.size() == 1) {
    if (operation == "mov") return a;
    if (operation == "neg") return -a;
    const IntegerType target(operation.starts_with("cvt.") ? operation.substr(4) : "");
    return target.bits > 0 ? std::optional(target.wrapped(a)) : std::nullopt;
  }
  if (in.size() == 3)
    return operation == "mad.lo" || operation == "mad.wide" ? std::optional(a * type.wrapped(in[1]) + in[2])
                                                            : std::nullopt;
  if (operation == "shl" && in[1] < type.bits) return a << in[1];
  if (operation == "shr" && in[1] < type.bits)
    return type.is_signed ? static_cast<Number>(static_cast<std::int64_t>(a) >> in[1]) : a >> in[1];
  return fold_two(operation, a, type.wrapped(in[1]), type);
}

}  // namespace

IntegerType::IntegerType(std::string_view name) : is_signed(name.starts_with('s')) {
  const bool is_integer = !name.starts_with('f') && !name.starts_with("bf") && bytes_of_type(name) <= 8;
  if (is_integer) bits = 8 * static_cast<unsigned>(bytes_of_type(name));
}

std::uint64_t IntegerType::wrapped(std::uint64_t number) const {
  const unsigned spare = (64 - bits) % 64;
  return is_signed ? static_cast<Number>(static_cast<std::int64_t>(number << spare) >> spare)
                   : number << spare >> spare;
}

Constants::Constants(const Flow& flow) : flow_(flow), values_(flow.names().size()) {
  std::vector<Number> in;
  for (const std::size_t index : flow.in_dominator_order()) {
    const Instruction& instruction = flow.instructions()[index];
    if (instruction.effect != Effect::none || instruction.results().size() != 1) continue;
    const NameId result = instruction.results().front();
    if (!flow.has_one_definition(result) || instruction.statement->operands.front() != flow.names()[result].text)
      continue;
    in.clear();
    for (std::size_t operand = 1; operand < instruction.operands.size(); ++operand) {
      if (const std::optional<Number> value = of(instruction, operand)) in.push_back(*value);
    }
    const std::size_t bytes = std::clamp<std::size_t>(flow.names()[result].bytes, 1, 8);
    if (const auto value =
            in.size() + 1 == instruction.operands.size() ? fold(*instruction.statement, in) : std::nullopt)
      values_[result] = *value & UINT64_MAX >> (64 - 8 * bytes);
  }
}

std::optional<std::uint64_t> Constants::of(const Instruction& instruction, std::size_t operand) const {
  const std::string& text = instruction.statement->operands[operand];
  const Operand names = instruction.operands[operand];
  if (names.empty()) return integer_in(text);
  return text == flow_.names()[names.front()].text ? values_[names.front()] : std::nullopt;
}

}  // namespace lt::ptx
