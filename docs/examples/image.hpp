// What the three examples share: data for the gallery's convolution, a check of its output, and a stopwatch.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

inline void require(CUresult status) {
  const char* name = "";
  if (status != CUDA_SUCCESS)
    throw std::runtime_error(cuGetErrorName(status, &name) == CUDA_SUCCESS ? name : "no CUDA");
}

inline std::vector<float> random_numbers(std::size_t count) {
  std::mt19937 engine(static_cast<unsigned>(count));
  std::vector<float> numbers(count);
  for (float& number : numbers) number = std::uniform_real_distribution<float>(-1, 1)(engine);
  return numbers;
}

class Image {
 public:
  static constexpr int side = 15;  // of the filter

  // Takes the width and the height from the command line.
  Image(int argc, char** argv)
      : width(argc > 2 ? std::stoi(argv[1]) : 4096), height(argc > 2 ? std::stoi(argv[2]) : 4096) {
    CUcontext context = nullptr;
    require(cuInit(0));
    require(cuDevicePrimaryCtxRetain(&context, 0));
    require(cuCtxSetCurrent(context));
    in = allocate(pixels_.size());
    out = allocate(at(0, height, width));
    require(cuMemcpyHtoD(address(in), pixels_.data(), pixels_.size() * sizeof(float)));
  }

  // Prints the time of `launch` and whether its output is right, and gives the exit status.
  template <class Launch>
  int report(const Launch& launch) const {
    const double time_us = time(launch) - time([] {});
    const bool correct = is_correct();
    std::printf("%d x %d: %.1f us, %s\n", width, height, time_us, correct ? "correct" : "WRONG");
    return correct ? 0 : 1;
  }

  int width;
  int height;
  std::vector<float> weights = random_numbers(at(0, side, side));
  float* in = nullptr;
  float* out = nullptr;

 private:
  static std::size_t at(int x, int y, int row) { return static_cast<std::size_t>(y * static_cast<long>(row) + x); }
  static CUdeviceptr address(const float* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

  static float* allocate(std::size_t count) {
    CUdeviceptr memory = 0;
    require(cuMemAlloc(&memory, count * sizeof(float)));
    return reinterpret_cast<float*>(memory);  // NOLINT(performance-no-int-to-ptr): as the runtime spells an address
  }

  // As the tuner does: the median between two events, with L2 emptied before each launch. An empty pair is taken off.
  template <class Launch>
  static double time(const Launch& launch) {
    constexpr std::size_t count = 32 << 20;
    const float* far = allocate(2 * count);
    CUevent start = nullptr;
    CUevent stop = nullptr;
    require(cuEventCreate(&start, 0));
    require(cuEventCreate(&stop, 0));
    std::vector<float> times_ms(101);
    for (float& time_ms : times_ms) {
      require(cuMemcpyDtoDAsync(address(far), address(far + count), count * sizeof(float), nullptr));
      require(cuEventRecord(start, nullptr));
      launch();
      require(cuEventRecord(stop, nullptr));
      require(cuEventSynchronize(stop));
      require(cuEventElapsedTime(&time_ms, start, stop));
    }
    std::sort(times_ms.begin(), times_ms.end());
    return 1e3 * times_ms[times_ms.size() / 2];
  }

  bool is_correct() const {
    std::vector<float> got(at(0, height, width));
    require(cuMemcpyDtoH(got.data(), address(out), got.size() * sizeof(float)));
    for (int y = 0; y < height; ++y) {
      std::vector<float> row(at(width, 0, 0));
      for (int tap = 0; tap < side * side; ++tap) {
        const float* from = &pixels_[at(tap % side, y + tap / side, width + side - 1)];
        for (std::size_t x = 0; x < row.size(); ++x) row[x] += from[x] * weights[at(tap, 0, 0)];
      }
      const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-3F; };
      if (!std::equal(row.begin(), row.end(), &got[at(0, y, width)], is_near)) return false;
    }
    return true;
  }

  std::vector<float> pixels_ = random_numbers(at(0, height + side - 1, width + side - 1));
};
