// The measured machine code, in a program that needs neither nvcc nor NVRTC.
//   launchtune header configs/convolution.tuned.toml --embed -o convolution_tuned.hpp
//   g++ -O3 -I. -I/usr/local/cuda/include docs/examples/embedded.cpp -lcuda
#include "convolution_tuned.hpp"
#include "image.hpp"

int main(int argc, char** argv) try {
  const Image image(argc, argv);
  require(
      tuned::convolution::constants::filter.set(nullptr, image.weights.data(), image.weights.size() * sizeof(float)));

  return image.report([&] {
    require(tuned::convolution::launch(nullptr, {image.width, image.height}, image.out, image.in, image.width,
                                       image.height));
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
