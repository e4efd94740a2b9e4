#pragma once

#include <optional>
#include <vector>

#include "tuner/ptx/flow.hpp"

namespace lt::ptx {

// The integer registers that hold the same number whenever they are read.
class Constants {
 public:
  explicit Constants(const Flow& flow);

  // The bits of a register, or of a literal.
  std::optional<std::uint64_t> of(const Instruction& instruction, std::size_t operand) const;

 private:
  const Flow& flow_;
  std::vector<std::optional<std::uint64_t>> values_;  // by name
};

// Of "s32", "u64" or "b16". It has no bits for any other type.
struct IntegerType {
  explicit IntegerType(std::string_view name);

  // The low bits of a number, extended as the type has it.
  std::uint64_t wrapped(std::uint64_t number) const;

  unsigned bits = 0;
  bool is_signed = false;
};

// Products of two 64-bit numbers.
__extension__ using Uint128 = unsigned __int128;

}  // namespace lt::ptx
