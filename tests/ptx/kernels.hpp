#pragma once

#include <algorithm>
#include <stdexcept>

#include "drivers/cuda/nvrtc.hpp"
#include "tuner/ptx/module.hpp"

namespace lt::testing {

inline ptx::Module compiled(const std::string& source) {
  const CompileOutput output = compile_with_nvrtc({.arch = 90, .files = {{"k.cu", source}}});
  if (!output.ok) throw std::runtime_error(output.log);
  return ptx::parse(output.ptx);
}

inline const ptx::Function& kernel_of(const ptx::Module& module) {
  return *std::ranges::find_if(module.functions, &ptx::Function::is_kernel);
}

// `i` is the thread's global index.
inline ptx::Module with_body(const std::string& body) {
  return compiled(R"(
    __device__ __noinline__ int own_thread() { return threadIdx.x; }
    __device__ __noinline__ int global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
    __device__ __noinline__ void clear(float* p) { *p = 0; }
    __device__ int (*chosen)() = global_thread;
    __global__ void k(float* a, float* b, float** table, int n, int m) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;)" +
                  body + "}");
}

}  // namespace lt::testing
