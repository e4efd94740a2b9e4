#pragma once

#include <fmt/core.h>
#include <array>

#include "drivers/cuda/launch.hpp"
#include "tuner/ptx/flow.hpp"

namespace lt::ptx {

inline constexpr std::array<std::int64_t Dim3::*, 3> axes{&Dim3::x, &Dim3::y, &Dim3::z};

// "%tid.y", of "%tid" and 1.
inline std::string component(std::string_view vector, std::size_t axis) {
  return fmt::format("{}.{}", vector, "xyz"[axis]);
}

// Code to run before a kernel's own, which gives its threads other indices. Each of its registers is set once.
class Prologue {
 public:
  // No earlier prologue of the kernel may have had that name.
  explicit Prologue(std::string name) : name_(std::move(name)) {}

  // Gives the new register, of type "b32", "b64" or "pred", that holds the instruction's result.
  std::string compute(std::string_view type, std::string_view instruction, const auto&... operands) {
    const std::string result = fmt::format("%lt_{}_{}_", name_, count_++);
    code_ += fmt::format(".reg .{} {}; {} {}", type, result, instruction, result);
    ((code_ += fmt::format(", {}", operands)), ...);
    code_ += ";";
    return result;
  }

  // Of unsigned 32-bit numbers.
  std::string read(std::string_view source) { return compute("b32", "mov.u32", source); }
  std::string multiply_add(const auto& a, std::int64_t b, const auto& c) {
    return compute("b32", "mad.lo.s32", a, b, c);
  }
  // The quotient and the remainder.
  std::pair<std::string, std::string> divide(const std::string& number, std::int64_t divisor);
  void end_thread_from(const std::string& index, std::int64_t limit);

  void declare(const std::string& declaration) { code_ += declaration + ";"; }
  // From now on the kernel reads the register where it read the name.
  void replace(const std::string& name, const std::string& with) { replacements_[name] = with; }

  void add_to(Function& kernel) const;

 private:
  std::string name_;
  std::string code_;
  int count_ = 0;
  std::map<std::string, std::string, std::less<>> replacements_;
};

// Why a prologue cannot change the indices that the kernel sees.
std::optional<std::string> prologue_error(const KernelFlows& flows);

}  // namespace lt::ptx
