#pragma once

#include "drivers/files.hpp"
#include "drivers/nvrtc.hpp"

namespace lt {

// As `compile_with_nvrtc`, but through `nvcc -cubin`, which takes host code and the system's headers too.
// Takes NVRTC's spelling of options, and fails for any that could make nvcc run another program.
CompileOutput compile_with_nvcc(const Path& nvcc, const CompileRequest& request);

}  // namespace lt
