#include "drivers/cuda/driver_api.hpp"

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/shared_library.hpp"

namespace lt::cuda {
namespace {

std::string describe_with(const Api& functions, CUresult code) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (functions.error_name(code, &name) != CUDA_SUCCESS || functions.error_text(code, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(code));
  }
  return fmt::format("{} ({})", text, name);
}

SharedLibrary open_driver(const std::string& toolkit) {
  try {
    return SharedLibrary("libcuda.so.1");
  } catch (const Error& error) {
    fail(Cause::no_gpu, "no NVIDIA driver is installed (driver: none, toolkit: CUDA {}): {}", toolkit, error.what());
  }
}

Api load() {
  const std::string toolkit = version_text(nvrtc_version());
  const SharedLibrary driver = open_driver(toolkit);
  Api functions;
  if (driver.find<decltype(cuDriverGetVersion)>("cuDriverGetVersion")(&functions.driver_version) != CUDA_SUCCESS) {
    fail(Cause::no_gpu, "no NVIDIA driver is installed (driver: none, toolkit: CUDA {}): libcuda.so.1 is a stub",
         toolkit);
  }
  const std::string versions =
      fmt::format("driver: CUDA {}, toolkit: CUDA {}", version_text(functions.driver_version), toolkit);
  // A driver runs the machine code of any toolkit of its own major version.
  if (functions.driver_version / 1000 < nvrtc_version() / 1000) {
    fail(Cause::no_gpu,
         "the NVIDIA driver is too old for the toolkit ({}); update the driver, or install a toolkit of its major "
         "version",
         versions);
  }

  auto* const address_of = driver.find<std::remove_pointer_t<PFN_cuGetProcAddress_v12000>>("cuGetProcAddress_v2");
  const auto find = [&](const char* symbol, int version) {
    void* address = nullptr;
    address_of(symbol, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (address == nullptr) fail(Cause::no_gpu, "the NVIDIA driver lacks {} ({})", symbol, versions);
    return address;
  };
  const CUresult started = driver.find<decltype(cuInit)>("cuInit")(0);
  if (started == CUDA_ERROR_NO_DEVICE) fail(Cause::no_gpu, "no GPU was found ({})", versions);
#define LT_FIND(name, symbol, version) \
  functions.name = reinterpret_cast<PFN_##symbol##_v##version>(find(#symbol, version));
  LT_CUDA_FUNCTIONS(LT_FIND)
#undef LT_FIND
  if (started != CUDA_SUCCESS) {
    fail(Cause::no_gpu, "the NVIDIA driver cannot start ({}): {}", versions, describe_with(functions, started));
  }
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = load();
  return functions;
}

std::string describe(CUresult code) { return describe_with(api(), code); }

DriverError::DriverError(CUresult code) : Error(Cause::failed, describe(code)), code_(code) {}

}  // namespace lt::cuda
