#pragma once

#include "drivers/nvrtc.hpp"

namespace lt {

// Turns the request's one file, which is PTX, into a cubin, through nvJitLink. Of the options, only those that start
// with "-Xptxas=" apply. It takes no names.
CompileOutput assemble_ptx(const CompileRequest& request);

}  // namespace lt
