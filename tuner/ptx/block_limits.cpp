#include <algorithm>
#include <unordered_map>

#include "tuner/ptx/analysis.hpp"

namespace lt::ptx {
namespace {

// factor * threadIdx.x + offset, perhaps from the start of a shared array.
struct Affine {
  std::int64_t factor = 0;
  std::int64_t offset = 0;
  const Name* array = nullptr;
};

class AffineTracker {
 public:
  explicit AffineTracker(const Flow& flow) : flow_(flow) {}

  std::optional<std::int64_t> most_x() {
    std::optional<std::int64_t> most;
    for (const std::size_t index : flow_.in_dominator_order()) {
      const Instruction& instruction = flow_.instructions()[index];
      if (instruction.effect == Effect::none) follow(instruction);
      if (instruction.effect != Effect::store || instruction.guard || !flow_.always_runs(instruction)) continue;
      const std::optional<Affine> address = value_of(instruction.operands.front());
      if (!address || address->array == nullptr || address->factor <= 0 || address->offset < 0) continue;
      // An offset in the instruction itself is left out, which can only loosen the limit.
      const std::int64_t room = static_cast<std::int64_t>(address->array->bytes) - address->offset;
      if (instruction.statement->operands.front().find('-') == std::string::npos)
        most = std::min(most.value_or(INT64_MAX), (room + address->factor - 1) / address->factor);
    }
    return most;
  }

 private:
  std::optional<Affine> value_of(const std::vector<NameId>& operand) const {
    if (operand.size() != 1) return std::nullopt;
    const Name& name = flow_.names()[operand.front()];
    if (name.text == "%tid.x") return Affine{.factor = 1};
    if (name.is_shared && name.bytes > 0) return Affine{.array = &name};
    const auto found = values_.find(operand.front());
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

  void follow(const Instruction& instruction) {
    constexpr std::int64_t largest = 1 << 20;
    const Statement& statement = *instruction.statement;
    if (instruction.results().size() != 1 || !flow_.has_one_definition(instruction.results().front())) return;
    std::vector<Affine> in;
    for (std::size_t index = 1; index < statement.operands.size(); ++index) {
      const std::optional<std::uint64_t> number = integer_in(statement.operands[index]);
      const std::optional<Affine> value = number && *number < largest
                                              ? Affine{.offset = static_cast<std::int64_t>(*number)}
                                              : value_of(instruction.operands[index]);
      if (!value) return;
      in.push_back(*value);
    }
    const std::optional<Affine> result = result_of(statement, in);
    if (result && result->factor < largest && result->offset < largest)
      values_[instruction.results().front()] = *result;
  }

  static std::optional<Affine> result_of(const Statement& statement, std::vector<Affine> in) {
    const auto is_number = [](const Affine& value) { return value.factor == 0 && value.array == nullptr; };
    if (bytes_of_type(statement.type()) < 4 || statement.type().starts_with('f')) return std::nullopt;
    if ((statement.is("mov") || statement.head == "cvt.u64.u32") && in.size() == 1) return in.front();
    if (in.size() < 2) return std::nullopt;
    const bool shifts = statement.is("shl") && in[1].offset < 20;
    if (shifts || ((statement.is("mul") || statement.is("mad")) && !statement.has_modifier("hi"))) {
      if (!is_number(in[1]) || in[0].array != nullptr) return std::nullopt;
      const std::int64_t scale = shifts ? std::int64_t{1} << in[1].offset : in[1].offset;
      in = {{in[0].factor * scale, in[0].offset * scale}, in.size() > 2 ? in[2] : Affine()};
    } else if (!statement.is("add")) {
      return std::nullopt;
    }
    return Affine{in[0].factor + in[1].factor, in[0].offset + in[1].offset,
                  in[0].array != nullptr ? in[0].array : in[1].array};
  }

  const Flow& flow_;
  std::unordered_map<NameId, Affine> values_;
};

}  // namespace

BlockLimits block_limits(const KernelFlows& flows) {
  std::set<std::string_view> read;
  for (const Flow& flow : flows.functions) {
    for (const Name& name : flow.names()) {
      if (name.kind == Name::Kind::special_register) read.insert(name.text);
    }
    const auto is_opaque = [&](const Instruction& instruction) {
      return instruction.effect == Effect::call && callee_of(*instruction.statement).starts_with('%');
    };
    if (std::ranges::any_of(flow.instructions(), is_opaque)) return {};
  }
  BlockLimits limits{.most_x = AffineTracker(flows.kernel()).most_x()};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string letter(1, "xyz"[axis]);
    limits.is_compiled_in.at(axis) =
        read.contains("%tid." + letter) && !read.contains("%ntid." + letter) && !read.contains("%ntid");
  }
  return limits;
}

}  // namespace lt::ptx
