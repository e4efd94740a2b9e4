#include "tuner/ptx/analysis/analysis.hpp"

namespace lt::ptx {
namespace {

// The special registers that a value is computed from. Each kind has one bit for each axis.
using Origins = unsigned;
constexpr unsigned block_index_shift = 0;
constexpr unsigned block_extent_shift = 3;
constexpr unsigned grid_extent_shift = 6;
constexpr unsigned thread_index_shift = 9;

bool has_origin(Origins origins, unsigned shift, std::size_t axis) { return (origins >> (shift + axis) & 1U) != 0; }

Origins origins_of(const Name& name) {
  constexpr std::array<std::pair<std::string_view, unsigned>, 4> kinds{{{"%ctaid", block_index_shift},
                                                                        {"%ntid", block_extent_shift},
                                                                        {"%nctaid", grid_extent_shift},
                                                                        {"%tid", thread_index_shift}}};
  for (const auto& [start, shift] : kinds) {
    if (name.kind != Name::Kind::special_register || !name.text.starts_with(start)) continue;
    const std::size_t axis = std::string_view("xyz").find(name.text.back());
    return (axis == std::string_view::npos ? 7U : 1U << axis) << shift;
  }
  return 0;
}

Origins origins_in(Operand operand, const std::vector<Origins>& origins) {
  Origins all = 0;
  for (const NameId name : operand) all |= origins[name];
  return all;
}

// By name. A load ends the trail, and a shuffle that hands a warp its number does not.
std::vector<Origins> trace_origins(const Flow& flow) {
  std::vector<Origins> origins;
  std::vector<NameId> changed;
  for (const Name& name : flow.names()) {
    if (origins.emplace_back(origins_of(name)) != 0) changed.push_back(static_cast<NameId>(origins.size() - 1));
  }
  while (!changed.empty()) {
    const NameId name = changed.back();
    changed.pop_back();
    for (const std::size_t user : flow.users_of(name)) {
      const Instruction& instruction = flow.instructions()[user];
      if ((instruction.effect != Effect::none && !instruction.statement->is("shfl")) ||
          instruction.statement->is("setp"))
        continue;
      for (const NameId result : instruction.results()) {
        if ((origins[name] & ~origins[result]) == 0) continue;
        origins[result] |= origins[name];
        changed.push_back(result);
      }
    }
  }
  return origins;
}

// A loop's counter comes from blockDim too, but also from threadIdx.
void note_product(Origins index, Origins extent, PositionUse& use) {
  if (extent >> thread_index_shift != 0) return;
  for (std::size_t grid_axis = 0; grid_axis < 3; ++grid_axis) {
    for (std::size_t block_axis = 0; block_axis < 3; ++block_axis) {
      use.scales_block_index.at(grid_axis).at(block_axis) |=
          has_origin(index, block_index_shift, grid_axis) && has_origin(extent, block_extent_shift, block_axis);
    }
  }
}

}  // namespace

PositionUse position_use(const KernelFlows& flows) {
  PositionUse use;
  for (const Flow& flow : flows.functions) {
    const std::vector<Origins> origins = trace_origins(flow);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (const Origins each : origins) {
        use.reads_block_extent.at(axis) |= has_origin(each, block_extent_shift, axis);
        use.reads_grid_extent.at(axis) |= has_origin(each, grid_extent_shift, axis);
      }
    }
    for (const Instruction& instruction : flow.instructions()) {
      const std::string_view opcode = instruction.statement->opcode();
      if ((!opcode.starts_with("mul") && !opcode.starts_with("mad")) || instruction.inputs().size() < 2) continue;
      const Origins left = origins_in(instruction.inputs()[0], origins);
      const Origins right = origins_in(instruction.inputs()[1], origins);
      note_product(left, right, use);
      note_product(right, left, use);
    }
  }
  return use;
}

}  // namespace lt::ptx
