#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <unordered_map>

#include "tuner/ptx/analysis.hpp"

namespace lt::ptx {
namespace {

// A value is a polynomial, in integers that wrap, of the thread's position and of other registers. threadIdx is written
// as global - blockIdx * blockDim. So the value is the same under any block exactly if blockIdx has cancelled, and
// blockDim stands only beside gridDim.
enum Position : std::uint8_t { global_index, block_index, block_extent, grid_extent, position_count };
using Symbol = std::uint64_t;
constexpr Symbol first_other_symbol = Symbol{3} * position_count;

using Monomial = std::vector<Symbol>;  // sorted
using Polynomial = std::map<Monomial, std::uint64_t>;

Polynomial constant(std::uint64_t number) { return {{{}, number}}; }
Polynomial symbol(Symbol which) { return {{{which}, 1}}; }
Symbol on_axis(Position position, std::size_t axis) { return axis * position_count + position; }

Polynomial operator+(Polynomial sum, const Polynomial& other) {
  for (const auto& [monomial, factor] : other) sum[monomial] += factor;
  return sum;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, left_factor] : a) {
    for (const auto& [right, right_factor] : b) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      product[monomial] += left_factor * right_factor;
    }
  }
  return product;
}

Polynomial negated(const Polynomial& value) { return value * constant(UINT64_MAX); }

// A factor keeps its sign, so that -1 is still that in a wider type.
Polynomial wrapped(Polynomial value, std::size_t bytes) {
  const std::size_t spare_bits = 64 - 8 * bytes;
  for (auto& [monomial, factor] : value)
    factor = static_cast<std::uint64_t>(static_cast<std::int64_t>(factor << spare_bits) >> spare_bits);
  std::erase_if(value, [](const auto& term) { return term.second == 0; });
  return value;
}

bool depends_on_block(const Polynomial& value) {
  return std::ranges::any_of(value, [](const auto& term) {
    const auto power = [&](Position position, std::size_t axis) {
      return std::ranges::count(term.first, on_axis(position, axis));
    };
    return std::ranges::any_of(std::array<std::size_t, 3>{0, 1, 2}, [&](std::size_t axis) {
      return power(block_index, axis) > 0 || power(block_extent, axis) != power(grid_extent, axis);
    });
  });
}

class PositionTracker {
 public:
  explicit PositionTracker(const Flow& flow) : flow_(flow), next_symbol_(first_other_symbol + flow.names().size()) {
    for (NameId id = 0; id < flow.names().size(); ++id) {
      const Name& name = flow.names()[id];
      if (name.kind != Name::Kind::special_register) continue;
      const auto of = [&](Position position) {
        return symbol(on_axis(position, static_cast<std::size_t>(name.text.back() - 'x')));
      };
      const auto is = [&](std::string_view vector) { return name.text.starts_with(vector); };
      const std::string_view spelling = is("%tid")     ? "threadIdx"
                                        : is("%ntid")  ? "blockDim"
                                        : is("%ctaid") ? "blockIdx"
                                                       : "gridDim";
      raw_[id] = {is("%tid") ? of(global_index) + negated(of(block_index) * of(block_extent))
                             : of(is("%ntid")    ? block_extent
                                  : is("%ctaid") ? block_index
                                                 : grid_extent),
                  true, fmt::format("{}.{}", spelling, name.text.back())};
    }
  }

  std::optional<std::string> why_block_matters() {
    for (const std::size_t index : flow_.in_dominator_order()) {
      const Instruction& instruction = flow_.instructions()[index];
      const Raw* raw = raw_input_of(instruction);
      if (raw == nullptr) continue;
      const std::optional<Polynomial> value = result_of(instruction);
      if (value && !depends_on_block(*value)) continue;
      constexpr std::size_t most_terms = 32;
      const auto is_short = [](const auto& term) { return term.first.size() <= most_terms; };
      if (!value || value->size() > most_terms || !std::ranges::all_of(*value, is_short) ||
          !flow_.has_one_definition(instruction.results().front()))
        return fmt::format("it uses {} other than in blockIdx * blockDim + threadIdx or gridDim * blockDim",
                           raw->source);
      const std::string_view opcode = instruction.statement->opcode();
      const bool is_copy =
          (opcode == "mov" || opcode == "cvt") && bytes_of_type(type_of_result(*instruction.statement)) >= 4;
      raw_[instruction.results().front()] = {*value, is_copy && raw->is_exact, raw->source};
    }
    return std::nullopt;
  }

 private:
  // A value that depends on the block.
  struct Raw {
    Polynomial value;
    bool is_exact = false;  // it is below 2^31 and has not wrapped, so a wider type holds the same polynomial
    std::string source;
  };

  static std::string_view type_of_result(const Statement& statement) {
    return statement.head.starts_with("cvt.") ? std::string_view(statement.head).substr(4, 3) : statement.type();
  }

  const Raw* raw_in(const std::vector<NameId>& operand) const {
    for (const NameId name : operand) {
      if (const auto found = raw_.find(name); found != raw_.end()) return &found->second;
    }
    return nullptr;
  }

  const Raw* raw_input_of(const Instruction& instruction) const {
    for (const std::vector<NameId>& operand : instruction.inputs()) {
      if (const Raw* raw = raw_in(operand)) return raw;
    }
    return nullptr;
  }

  // `is_widened`: the instruction extends it to more bits.
  std::optional<Polynomial> operand(const Instruction& instruction, std::size_t index, bool is_widened) {
    const std::string& text = instruction.statement->operands[index];
    const std::vector<NameId>& names = instruction.operands[index];
    if (names.empty()) {
      const std::optional<std::uint64_t> number = integer_in(text);
      return number && (!is_widened || *number < (1U << 15)) ? constant(*number) : symbol(next_symbol_++);
    }
    if (names.size() > 1 || flow_.names()[names.front()].text != text) return std::nullopt;
    if (const Raw* raw = raw_in(names)) return !is_widened || raw->is_exact ? std::optional(raw->value) : std::nullopt;
    // A register that changes may hold another value at its next use, and so may one that is extended in another way.
    return symbol(flow_.has_one_definition(names.front()) && !is_widened ? first_other_symbol + names.front()
                                                                         : next_symbol_++);
  }

  // Empty unless the instruction is plain integer arithmetic.
  std::optional<Polynomial> result_of(const Instruction& instruction) {
    const Statement& statement = *instruction.statement;
    const auto is_integer = [](std::string_view type) {
      return bytes_of_type(type) >= 4 && bytes_of_type(type) <= 8 && !type.starts_with('f') && !type.starts_with("bf");
    };
    const std::string_view operation = std::string_view(statement.head).substr(0, statement.head.rfind('.'));
    const std::string_view type = type_of_result(statement);
    if (!is_integer(type) || !is_integer(statement.type()) || instruction.results().size() != 1) return std::nullopt;
    const bool is_wide = operation.ends_with(".wide");
    const std::size_t bytes = bytes_of_type(type) * (is_wide ? 2 : 1);
    if (bytes > 8 || flow_.names()[instruction.results().front()].bytes != bytes) return std::nullopt;

    std::vector<Polynomial> in;
    for (std::size_t index = 1; index < statement.operands.size(); ++index) {
      std::optional<Polynomial> value =
          operand(instruction, index, bytes > bytes_of_type(statement.type()) && index < 3);
      if (!value) return std::nullopt;
      in.push_back(*std::move(value));
    }
    const auto is = [&](std::string_view name, std::size_t inputs) { return operation == name && in.size() == inputs; };
    if (is("mov", 1) || (operation.size() == 7 && operation.starts_with("cvt.") && in.size() == 1))
      return wrapped(in[0], bytes);
    if (is("neg", 1)) return wrapped(negated(in[0]), bytes);
    if (is("not", 1)) return wrapped(negated(in[0] + constant(1)), bytes);
    if (is("add", 2)) return wrapped(in[0] + in[1], bytes);
    if (is("sub", 2)) return wrapped(in[0] + negated(in[1]), bytes);
    if (is("mul.lo", 2) || is("mul.wide", 2)) return wrapped(in[0] * in[1], bytes);
    if (is("mad.lo", 3) || is("mad.wide", 3)) return wrapped(in[0] * in[1] + in[2], bytes);
    const std::optional<std::uint64_t> shift = is("shl", 2) ? integer_in(statement.operands[2]) : std::nullopt;
    return shift && *shift < 8 * bytes ? std::optional(wrapped(in[0] * constant(std::uint64_t{1} << *shift), bytes))
                                       : std::nullopt;
  }

  const Flow& flow_;
  std::unordered_map<NameId, Raw> raw_;
  Symbol next_symbol_;
};

}  // namespace

std::optional<std::string> why_block_matters(const KernelFlows& flows) {
  if (auto why = why_threads_cooperate(flows)) return why;
  // A value that depends on the block cannot reach memory, an argument or a result, so each function stands alone.
  for (const Flow& flow : flows.functions) {
    if (auto why = PositionTracker(flow).why_block_matters()) return why;
  }
  return std::nullopt;
}

}  // namespace lt::ptx
