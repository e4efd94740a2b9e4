#pragma once

#include <cuda.h>

#include "drivers/system/error.hpp"
#include "drivers/system/shared_library.hpp"

namespace lt::cuda {

// The driver that the program has loaded. `api()` would bring NVRTC into the program.
inline const SharedLibrary& program_driver() {
  static const SharedLibrary library("libcuda.so.1");
  return library;
}

// The header turns a function's name into that of its newest version, which is what the library exports.
#define LT_TEXT(name) #name
#define LT_DRIVER(function) program_driver().find<decltype(function)>(LT_TEXT(function))

// The calls that tell a kernel's name and parameters are newer than the rest.
inline void require_driver_for_capture() {
  int version = 0;
  LT_DRIVER(cuDriverGetVersion)(&version);
  if (version < 12'040) fail(Cause::failed, "capture and optimize need a driver for CUDA 12.4 or later");
}

inline void require_success(CUresult code) {
  if (code == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  LT_DRIVER(cuGetErrorString)(code, &text);
  fail(Cause::failed, "the driver reports: {}", text != nullptr ? text : "an unknown error");
}

// While any thread records a graph, waiting for a stream would spoil that graph unless this thread opts out.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange_(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange_(&mode_); }

 private:
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_ = LT_DRIVER(cuThreadExchangeStreamCaptureMode);
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace lt::cuda
