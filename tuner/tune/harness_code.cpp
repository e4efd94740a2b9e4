#include "tuner/tune/context.hpp"

#include <algorithm>

#include "drivers/cuda/toolkit.hpp"
#include "tuner/measure/harness.hpp"

namespace lt {

std::shared_future<std::string> compile_harness(const Gpu& gpu, CompilePool& pool) {
  if (gpu.measured == Measured::replay) return ready_future(std::string());
  if (std::ranges::count(supported_archs(), gpu.device.arch) == 0) {
    fail(Cause::no_gpu,
         "the toolkit cannot compile for {}, which is {} (driver: CUDA {}, toolkit: CUDA {}); install CUDA 12 for a "
         "GPU before sm_75, or else a newer toolkit",
         gpu.device.name, arch_name(gpu.device.arch), gpu.driver_version, version_text(nvrtc_version()));
  }
  return run_on(pool, [arch = gpu.device.arch](const CompilePool::Compile& compile) {
    const CompileOutput output = compile({.request = harness_source(arch)});
    if (!output.ok) fail(Cause::failed, "cannot compile the kernels that verify: {}", first_error(output.log));
    return output.cubin;
  });
}

}  // namespace lt
