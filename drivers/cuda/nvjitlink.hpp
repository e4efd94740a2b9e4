#pragma once

#include "drivers/cuda/nvrtc.hpp"

namespace lt {

// Turns the request's one file, which is PTX, into a cubin, through nvJitLink. Of the options, only those that start
// with "-Xptxas=" apply. It takes no names. nvJitLink compiles each function alone and then links, so a kernel that
// calls one that is not inlined may get more registers than ptxas would give it.
CompileOutput assemble_ptx(const CompileRequest& request);

}  // namespace lt
