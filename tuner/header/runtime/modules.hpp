#pragma once

#include <cuda.h>

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "drivers/cuda/runtime/target.hpp"
#include "tuner/header/runtime/arguments.hpp"
#include "tuner/header/runtime/config.hpp"

// Embedded code, loaded into the contexts that ask for it.
namespace launchtune_runtime {
// NOLINTBEGIN(modernize-use-*, readability-redundant-member-init): C++17, in users' builds

struct Image {
  int code = 0;
  Target target;
  const std::uint64_t* words = nullptr;
  const char* const* symbols = nullptr;  // the kernel's, then each constant's
};

// Keeps the first failure of a row of driver calls. `status && call()` runs a call only while there is none.
struct Status {
  bool operator()(CUresult result) { return (code = result) == CUDA_SUCCESS; }
  explicit operator bool() const { return code == CUDA_SUCCESS; }

  CUresult code = CUDA_SUCCESS;
};

// A thread that has not used CUDA yet has no context, and gets the one that the runtime would give it.
inline CUresult context_of(CUstream stream, CUcontext& context) {
  Status status;
  if (status(cuStreamGetCtx(stream, &context)) ||
      (stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)) {
    return status.code;
  }
  CUdevice device = 0;
  if (status(cuInit(0)) && status(cuDeviceGet(&device, 0)) && status(cuDevicePrimaryCtxRetain(&context, device))) {
    status(cuCtxSetCurrent(context));
  }
  return status.code;
}

// Works in a context, on a stream of its own, without disturbing a capture that is under way.
template <class Work>
CUresult aside(CUcontext context, const Work& work) {
  Status status;
  if (!status(cuCtxPushCurrent(context))) return status.code;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cuThreadExchangeStreamCaptureMode(&mode);
  CUstream stream = nullptr;
  if (status(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))) {
    if (status(work(stream))) status(cuStreamSynchronize(stream));
    cuStreamDestroy(stream);
  }
  cuThreadExchangeStreamCaptureMode(&mode);
  cuCtxPopCurrent(&context);
  return status.code;
}

struct Module {
  // Refuses bytes that reach past the constant's end.
  CUresult find(std::size_t constant, std::size_t bytes, CUdeviceptr& address) const {
    std::size_t size = 0;
    const CUresult status = cuModuleGetGlobal(&address, &size, handle, symbols[constant + 1]);
    return status == CUDA_SUCCESS && bytes > size ? CUDA_ERROR_INVALID_VALUE : status;
  }

  CUresult write(const Patch& patch, CUstream stream) const {
    CUdeviceptr address = 0;
    const CUresult status = find(patch.index, patch.offset + patch.bytes.size(), address);
    return status != CUDA_SUCCESS
               ? status
               : cuMemcpyHtoDAsync(address + patch.offset, patch.bytes.data(), patch.bytes.size(), stream);
  }

  CUresult allow(const Shape& shape) {
    Status status;
    if (shape.shared_bytes > shared_bytes &&
        status(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  static_cast<int>(shape.shared_bytes)))) {
      shared_bytes = shape.shared_bytes;
    }
    if (status && shape.cluster.x * shape.cluster.y * shape.cluster.z > 8) {
      status(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    }
    return status.code;
  }

  CUmodule handle = nullptr;
  CUfunction function = nullptr;
  const char* const* symbols = nullptr;
  std::size_t shared_bytes = 0;  // allowed so far
  std::vector<Patch> constants;  // those that follow from rules
};

// The newest that the GPU can take, and a cubin before PTX, which a driver older than the toolkit refuses.
template <class Images>
const Image* image_for(const Images& images, int code, int arch) {
  const Image* chosen = nullptr;
  const auto rank = [](const Image& image) { return std::tuple(image.target.arch, !image.target.is_ptx); };
  for (const Image& image : images) {
    if (image.code == code && runs_on(image.target, arch) && (chosen == nullptr || rank(image) > rank(*chosen)))
      chosen = &image;
  }
  return chosen;
}

inline CUresult load(const Image& image, const Knobs& knobs, Module& module) {
  CUjit_option cap = CU_JIT_MAX_REGISTERS;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes every option as a pointer
  void* registers = reinterpret_cast<void*>(static_cast<std::uintptr_t>(knobs.max_registers));
  Status status;
  module.symbols = image.symbols;
  if (status(cuModuleLoadDataEx(&module.handle, image.words, image.target.is_ptx && knobs.max_registers > 0 ? 1 : 0,
                                &cap, &registers))) {
    status(cuModuleGetFunction(&module.function, module.handle, image.symbols[0]));
  }
  if (status && knobs.carveout >= 0)
    status(cuFuncSetAttribute(module.function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, knobs.carveout));
  if (status && knobs.cache != Cache::none)
    status(cuFuncSetCacheConfig(module.function, static_cast<CUfunc_cache>(knobs.cache)));
  return status.code;
}

// One kernel's share of a context. The driver frees its modules along with the context.
struct Resident {
  // Launches that differ in these each get a module, so that none changes what another reads.
  using Key = std::tuple<int, int, Cache, std::string>;

  std::array<char, 256> name{};
  int arch = 0;
  int sm_count = 0;
  int max_shared_bytes = 0;
  std::map<Key, Module> modules;
  std::map<std::size_t, Patch> settings;  // what the program has put into constants
};

inline CUresult describe_current_gpu(Resident& resident) {
  Status status;
  CUdevice device = 0;
  if (status(cuCtxGetDevice(&device)))
    status(cuDeviceGetName(resident.name.data(), static_cast<int>(resident.name.size()), device));
  const auto read = [&](CUdevice_attribute attribute) {
    int value = 0;
    if (status) status(cuDeviceGetAttribute(&value, attribute, device));
    return value;
  };
  resident.sm_count = read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  resident.max_shared_bytes = read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  const int arch =
      10 * read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) + read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (status) resident.arch = arch;
  return status.code;
}

// NOLINTEND(modernize-use-*, readability-redundant-member-init)
}  // namespace launchtune_runtime
