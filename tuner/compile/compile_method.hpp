#pragma once

#include "tuner/compile/kernel_source.hpp"

namespace lt {

struct CompiledSource {
  KernelSource kernel_source;
  Code code;
};

// The source, with the method that compiles `config` and the overload that fits the arguments.
// Where there is none, refuses with the spec's or the source's line.
CompiledSource find_compile_method(KernelSource kernel_source, const Problem& problem, const Config& config,
                                   const CompilePool::Compile& compile);

}  // namespace lt
