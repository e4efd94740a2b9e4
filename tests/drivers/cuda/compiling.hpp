#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/nvrtc.hpp"

namespace lt::testing {

inline CompileOutput succeeded(CompileOutput output) {
  if (!output.ok) throw std::runtime_error(output.log);
  return output;
}

inline CompileOutput compiled(const std::string& text, int arch = 90, const std::vector<std::string>& options = {}) {
  return succeeded(compile_with_nvrtc({.arch = arch, .files = {{"test.cu", text}}, .options = options}));
}

inline CubinKernel kernel_in(const CompileOutput& output, std::string_view symbol = "k") {
  const Cubin cubin = read_cubin(output.cubin);
  const auto kernel = std::ranges::find(cubin.kernels, symbol, &CubinKernel::symbol);
  if (kernel == cubin.kernels.end()) throw std::runtime_error("no kernel " + std::string(symbol));
  return *kernel;
}

// A kernel named k that wants over 64 registers, and spills under a lower cap.
inline std::string hungry_kernel(const std::string& attribute = "") {
  return "extern \"C\" __global__ void " + attribute + R"( k(float* y, int n) {
    float held[64];
    for (int i = 0; i < 64; ++i) held[i] = y[threadIdx.x + i * n];
    #pragma unroll 1
    for (int round = 0; round < n; ++round)
      for (int i = 0; i < 64; ++i) held[i] += held[(i + 7) % 64] * held[(i + 31) % 64];
    for (int i = 0; i < 64; ++i) y[threadIdx.x + i * n] = held[i];
  })";
}

}  // namespace lt::testing
