#include "tuner/ptx/interleave.hpp"
#include "tuner/ptx/prologue.hpp"
#include "tuner/ptx/rewrites.hpp"

namespace lt::ptx {
namespace {

// Of one new axis, and of the old one that it runs along.
void find_old_index(const Reshape& shape, std::size_t axis, Prologue& prologue) {
  const std::size_t old_axis = shape.swaps_axes && axis < 2 ? 1 - axis : axis;
  const std::int64_t block = shape.block.*axes[axis];
  const std::int64_t each = shape.threads_per_thread().*axes[axis];
  const std::int64_t threads = shape.threads().*axes[axis];
  const std::int64_t blocks = shape.grid().*axes[axis];
  const std::int64_t old_block = shape.old_block.*axes[old_axis];
  // Unless they make a vector, the old threads of a new one lie a block apart along x, so that each access stays
  // coalesced. Along y they are neighbours, which share their data.
  const bool are_neighbours = axis > 0 || shape.vectorises;
  // Neighbours in one old block have all but the last step in common, which shows that their accesses are neighbours
  // too.
  const bool share_a_block = each > 1 && are_neighbours && old_block % each == 0;
  const std::string new_block = prologue.read(blocks > 1 ? component("%ctaid", axis) : "0");
  const std::string new_thread = prologue.read(block > 1 ? component("%tid", axis) : "0");
  std::string index =
      prologue.multiply_add(new_block, block * each, prologue.multiply_add(new_thread, are_neighbours ? each : 1, 0));
  if (each > 1 && !share_a_block) index = prologue.multiply_add(copy_register, are_neighbours ? 1 : block, index);
  if (blocks * block * each > threads) prologue.end_thread_from(index, threads);
  const auto [its_block, its_thread] =
      shape.old_grid.*axes[old_axis] > 1 ? prologue.divide(index, old_block) : std::pair(prologue.read("0"), index);
  prologue.replace(component("%ctaid", old_axis), its_block);
  prologue.replace(component("%tid", old_axis),
                   share_a_block ? prologue.multiply_add(copy_register, 1, its_thread) : its_thread);
}

}  // namespace

Dim3 Reshape::threads() const {
  const Dim3 old{old_grid.x * old_block.x, old_grid.y * old_block.y, old_grid.z * old_block.z};
  return swaps_axes ? Dim3{old.y, old.x, old.z} : old;
}

Dim3 Reshape::threads_per_thread() const {
  const bool has_rows = threads().y >= block.y * coarsening && threads().y > 1;
  return has_rows && !vectorises ? Dim3{1, coarsening} : Dim3{coarsening};
}

Dim3 Reshape::grid() const {
  Dim3 blocks;
  for (const auto axis : axes) {
    const std::int64_t covered = block.*axis * threads_per_thread().*axis;
    blocks.*axis = (threads().*axis + covered - 1) / covered;
  }
  return blocks;
}

std::optional<std::string> reshape_error(const KernelFlows& flows) {
  if (auto why = why_threads_cooperate(flows)) return why;
  return prologue_error(flows);
}

void reshape(const Module& module, Function& kernel, const Reshape& shape) {
  specialise_grid(kernel, shape.old_grid);
  specialise_block(kernel, shape.old_block);
  Prologue prologue("reshape");

  for (std::size_t axis = 0; axis < 3; ++axis) find_old_index(shape, axis, prologue);
  prologue.add_to(kernel);
  if (shape.coarsening > 1) interleave(module, kernel, shape.coarsening);
  require_block(kernel, shape.block);
}

}  // namespace lt::ptx
