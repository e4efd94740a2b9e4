#pragma once

#include "tuner/compile/kernel_source.hpp"

namespace lt {

// Kernel Tuner defines block_size_x/y/z, grid_size_x/y/z and kernel_tuner for every kernel. Those that the source uses
// and the spec does not set join the source's defines, and its text takes the branches that `kernel_tuner` selects.
void add_kernel_tuner_defines(KernelSource& kernel_source);

}  // namespace lt
