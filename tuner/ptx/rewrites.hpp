#pragma once

#include <functional>

#include "drivers/cuda/launch.hpp"
#include "tuner/ptx/analysis.hpp"

namespace lt::ptx {

// The bits that a slot is assumed to hold, or nothing to go on reading it.
using AssumedBits = std::function<std::optional<std::uint64_t>(const ParameterSlot& slot, std::size_t bytes)>;

// Turns reads of parameters into constants.
void specialise_arguments(const Module& module, Function& kernel, const AssumedBits& assumed);
// Turns %ntid into constants, and requires that block.
void specialise_block(Function& kernel, const Dim3& block);
void specialise_grid(Function& kernel, const Dim3& grid);

// Makes the loads through `unwritten` non-coherent. Gives those of them that some load goes through.
Slots mark_read_only(const Module& module, Function& kernel, const Slots& pointers, const Slots& unwritten);

// Other blocks for the threads of one launch. Each thread works out the indices that it had before.
struct Reshape {
  Dim3 old_grid;
  Dim3 old_block;
  Dim3 block;
  bool swaps_axes = false;  // the new x runs along the old y
  int coarsening = 1;       // so many old threads make one new one

  // Of the old threads, along the new axes.
  Dim3 threads() const;
  // How many old threads a new one stands for along each axis.
  Dim3 threads_per_thread() const;
  Dim3 grid() const;
};

// Why the kernel's threads cannot be regrouped, or coarsened too.
std::optional<std::string> reshape_error(const Module& module, const Function& kernel, bool coarsens);
// The result is for `shape.grid()` and `shape.block` only.
void reshape(Function& kernel, const Reshape& shape);

// The operand or directive with each name in it replaced.
std::string with_names(std::string_view text, const std::function<std::string(std::string_view)>& replacement);

}  // namespace lt::ptx
