// What a launch costs the host: the embedded header's and the library's, beside a bare cuLaunchKernel of the same code.
// Run it in configs/.
#include <cuda.h>
#include <fmt/core.h>
#include <launchtune/launchtune.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "saxpy_tuned.hpp"

namespace {

// A batch is shorter than the driver's queue, so the host never waits for the GPU.
constexpr int launches_per_batch = 200;
constexpr int batches = 501;
constexpr int n = 1024;

void require(CUresult status) {
  if (status != CUDA_SUCCESS) throw std::runtime_error(fmt::format("CUDA error {}", static_cast<int>(status)));
}

struct ComparedConfig {
  const char* name;
  std::function<void()> launch;
  std::vector<double> times_ns;

  double median_ns() {
    std::ranges::sort(times_ns);
    return times_ns[times_ns.size() / 2];
  }
};

void run() {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr y = 0;
  CUdeviceptr x = 0;
  require(cuInit(0));
  require(cuDevicePrimaryCtxRetain(&context, 0));
  require(cuCtxSetCurrent(context));
  require(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  for (CUdeviceptr* buffer : {&y, &x}) require(cuMemAlloc(buffer, n * sizeof(float)));

  const auto config = tuned::saxpy::select(tuned::saxpy::current_device(), {n});
  const auto* image = tuned::saxpy::runtime::image_for(tuned::saxpy::detail::Kernel::images, config.code,
                                                       tuned::saxpy::current_device().arch);
  tuned::saxpy::runtime::Module bare;
  require(load(*image, config, bare));
  const unsigned grid = config.grid({n}).x;
  const launchtune::Launch library =
      launchtune::Kernel(launchtune::Spec::load("saxpy.toml"), "saxpy.tuned.toml").select({{"n", n}});

  std::vector<ComparedConfig> compared_configs{
      {"cuLaunchKernel",
       [&] {
         float a = 2;
         int count = n;
         std::array<void*, 4> arguments{&y, &x, &a, &count};
         require(cuLaunchKernel(bare.function, grid, 1, 1, config.block.x, 1, 1, 0, stream, arguments.data(), nullptr));
       }},
      {"embedded", [&] { require(tuned::saxpy::launch(stream, {n}, y, x, 2.0F, n)); }},
      {"library", [&] { library(stream, y, x, 2.0F, n); }}};
  for (std::size_t batch = 0; batch < batches * compared_configs.size(); ++batch) {
    ComparedConfig& compared_config = compared_configs[batch % compared_configs.size()];
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < launches_per_batch; ++launch) compared_config.launch();
    const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
    compared_config.times_ns.push_back(spent.count() / launches_per_batch);
    require(cuStreamSynchronize(stream));
  }
  fmt::print("Host time of one launch on {}, the median of {} batches taken in turns:\n",
             tuned::saxpy::current_device().name, batches);
  for (ComparedConfig& each : compared_configs) {
    fmt::print("  {:<16}{:6.0f} ns  {:.3f}×\n", each.name, each.median_ns(),
               each.median_ns() / compared_configs.front().median_ns());
  }
}

}  // namespace

int main() try {
  run();
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
