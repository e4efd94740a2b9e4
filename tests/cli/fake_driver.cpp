// A libcuda.so.1 that gets no further than starting. The environment gives its version and what cuInit answers.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <cstdlib>
#include <string>

namespace {

int setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : 0;
}

// Stands in for every other function of the driver.
CUresult unsupported() { return CUDA_ERROR_NOT_SUPPORTED; }

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  *version = setting("FAKE_DRIVER_VERSION");
  return *version > 0 ? CUDA_SUCCESS : CUDA_ERROR_STUB_LIBRARY;
}

CUresult cuInit(unsigned) { return static_cast<CUresult>(setting("FAKE_DRIVER_INIT")); }

CUresult cuGetProcAddress(const char*, void** pfn, int, cuuint64_t, CUdriverProcAddressQueryResult*) {
  *pfn = reinterpret_cast<void*>(&unsupported);
  return CUDA_SUCCESS;
}
