#pragma once

#include "tuner/compile/compiler.hpp"
#include "tuner/measure/bench.hpp"

namespace lt {

// Compiles the kernels that fill and verify, beside the first candidates. A replay needs none, and gets an empty cubin.
std::shared_future<std::string> compile_harness(const Gpu& gpu, CompilePool& pool);

}  // namespace lt
