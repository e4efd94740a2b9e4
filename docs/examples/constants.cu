// The kernel in your own nvcc build, with its parameters, its register cap and its launch from the header.
//   launchtune header configs/convolution.tuned.toml --macros sm_90 -o convolution_tuned.hpp
//   nvcc -arch=sm_90 -O3 -I. -Ikernels docs/examples/constants.cu -lcuda
#include "image.hpp"

// Last, since it defines the kernel's macros.
#include "convolution_tuned.hpp"

using Build = tuned::convolution::build<90>;

__global__ void __maxnreg__(Build::max_registers) convolution(float*, const float* __restrict__, int, int);
#include "convolution.cu"

int main(int argc, char** argv) try {
  const Image image(argc, argv);
  cudaMemcpyToSymbol(filter, image.weights.data(), sizeof filter);

  const tuned::convolution::Sizes sizes{image.width, image.height};
  const auto config = Build::select(tuned::convolution::current_device(), sizes);
  if (tuned::convolution::apply(convolution, config, sizes) != cudaSuccess) throw std::runtime_error("no launch fits");

  return image.report([&] {
    convolution<<<config.grid(sizes), config.block, config.shared_bytes(sizes)>>>(image.out, image.in, image.width,
                                                                                  image.height);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
