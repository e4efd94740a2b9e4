// Tunes on the program's own data where the result has nothing for this GPU, and launches. Run it in configs/.
//   g++ -std=c++20 -O3 -I/usr/local/cuda/include docs/examples/library.cpp $(pkg-config --cflags --libs launchtune)
//   -lcuda
#include <launchtune/launchtune.hpp>

#include "image.hpp"

int main(int argc, char** argv) try {
  const Image image(argc, argv);
  launchtune::Kernel convolution{launchtune::Spec::load("convolution.toml"), "convolution.tuned.toml", {.budget = 50}};
  convolution.set_constant("filter", image.weights.data(), image.weights.size() * sizeof(float));

  const launchtune::Sizes sizes{{"width", image.width}, {"height", image.height}};
  if (convolution.select(sizes).match() == launchtune::Match::untuned) {
    convolution.tune(nullptr, sizes, image.out, image.in, image.width, image.height);
  }
  const launchtune::Launch launch = convolution.select(sizes);

  return image.report([&] { launch(nullptr, image.out, image.in, image.width, image.height); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
