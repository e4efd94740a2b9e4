#pragma once

#include "drivers/cuda/nvrtc.hpp"
#include "drivers/system/files.hpp"

namespace lt {

// As `compile_with_nvrtc`, but through `nvcc -cubin`, which takes host code and the system's headers too.
// Takes NVRTC's spelling of options, and fails for any that could make nvcc run another program.
CompileOutput compile_with_nvcc(const Path& nvcc, const CompileRequest& request);

// As `assemble_ptx`, but as a whole program, which is how nvcc and NVRTC assemble.
CompileOutput assemble_with_ptxas(const Path& ptxas, const CompileRequest& request);

}  // namespace lt
