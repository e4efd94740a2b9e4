#include <fmt/core.h>
#include <bit>

#include "tuner/ptx/constants.hpp"
#include "tuner/ptx/rewrites.hpp"

namespace lt::ptx {
namespace {

// Each of these sets lt_q from lt_n, by the methods of Granlund and Montgomery, "Division by invariant integers using
// multiplication" (1994).

// The reciprocal, scaled by 2^power and rounded up.
Uint128 multiplier_for(std::uint64_t divisor, unsigned power) { return (Uint128{1} << power) / divisor + 1; }

// Whether it is exact for all numerators of so many bits.
bool is_exact(std::uint64_t divisor, unsigned power, unsigned bits) {
  return multiplier_for(divisor, power) * divisor - (Uint128{1} << power) <= Uint128{1} << (power - bits);
}

std::uint64_t low_bits(Uint128 number, unsigned bits) {
  return static_cast<std::uint64_t>(number) & UINT64_MAX >> (64 - bits);
}

std::string unsigned_quotient(std::uint64_t divisor, unsigned bits) {
  const auto shift = static_cast<unsigned>(std::bit_width(divisor)) - 1;
  if (std::has_single_bit(divisor)) return fmt::format("shr.u{} lt_q, lt_n, {};", bits, shift);
  if (is_exact(divisor, bits + shift, bits)) {
    return fmt::format("mul.hi.u{0} lt_a, lt_n, {1:#x}; shr.u{0} lt_q, lt_a, {2};", bits,
                       low_bits(multiplier_for(divisor, bits + shift), bits), shift);
  }
  // The multiplier has one bit too many, which the addition stands for.
  return fmt::format(
      "mul.hi.u{0} lt_a, lt_n, {1:#x}; sub.u{0} lt_b, lt_n, lt_a; shr.u{0} lt_c, lt_b, 1; add.u{0} lt_d, lt_c, lt_a; "
      "shr.u{0} lt_q, lt_d, {2};",
      bits, low_bits(multiplier_for(divisor, bits + shift + 1), bits), shift);
}

std::string signed_quotient(std::uint64_t divisor, unsigned bits) {
  const auto shift = static_cast<unsigned>(std::bit_width(divisor)) - 1;
  if (divisor == 1) return fmt::format("mov.b{} lt_q, lt_n;", bits);
  const std::string sign = fmt::format("shr.s{} lt_d, lt_n, {};", bits, bits - 1);
  if (std::has_single_bit(divisor)) {
    return sign + fmt::format("and.b{0} lt_a, lt_d, {1:#x}; add.s{0} lt_b, lt_n, lt_a; shr.s{0} lt_q, lt_b, {2};", bits,
                              divisor - 1, shift);
  }
  const bool fits = is_exact(divisor, bits + shift - 1, bits - 1);
  return sign + fmt::format(
                    "mul.hi.s{0} lt_a, lt_n, {1:#x}; add.s{0} lt_b, lt_a, {2}; shr.s{0} lt_c, lt_b, {3}; sub.s{0} "
                    "lt_q, lt_c, lt_d;",
                    bits, low_bits(multiplier_for(divisor, bits + shift - (fits ? 1 : 0)), bits), fits ? "0" : "lt_n",
                    shift - (fits ? 1 : 0));
}

// Its registers are declared beside it, and named after `number`.
std::vector<Statement> without_division(const Statement& division, std::uint64_t divisor, std::size_t number) {
  const IntegerType type(division.type());
  std::vector<Statement> code = parse_statements(fmt::format(
      ".reg .b{0} lt_n, lt_a, lt_b, lt_c, lt_d, lt_q; mov.b{0} lt_n, {1}; {2} {3}", type.bits, division.operands[1],
      (type.is_signed ? signed_quotient : unsigned_quotient)(divisor, type.bits),
      division.is("div") ? fmt::format("mov.b{} {}, lt_q;", type.bits, division.operands[0])
                         : fmt::format("mad.lo.s{} {}, lt_q, -{}, lt_n;", type.bits, division.operands[0], divisor)));
  const auto own = [&](std::string_view name) {
    return name.size() == 4 && name.starts_with("lt_") ? fmt::format("%lt_division_{}_{}", number, name.back())
                                                       : std::string(name);
  };
  code.front().head = with_names(code.front().head, own);
  for (Statement& statement : code) {
    for (std::string& operand : statement.operands) operand = with_names(operand, own);
  }
  code.back().guard = division.guard;
  return code;
}

}  // namespace

void reduce_divisions(const Module& module, Function& kernel) {
  const Flow flow(module, kernel);
  const Constants constants(flow);
  Replacements replacements;
  for (const Instruction& instruction : flow.instructions()) {
    const Statement& statement = *instruction.statement;
    const IntegerType type(statement.type());
    if ((!statement.is("div") && !statement.is("rem")) || type.bits < 32 || statement.operands.size() != 3) continue;
    const std::uint64_t divisor = type.wrapped(constants.of(instruction, 2).value_or(0));
    if (static_cast<std::int64_t>(divisor) > 0)
      replacements.emplace(&statement, without_division(statement, divisor, replacements.size()));
  }
  replace_statements(kernel, replacements);
}

}  // namespace lt::ptx
