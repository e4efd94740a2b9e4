#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>

#include "tuner/header/runtime/config.hpp"

// For a program that builds the kernel itself, and launches it through CUDA's runtime.
namespace launchtune_runtime {
// NOLINTBEGIN(modernize-use-*, readability-redundant-member-init): C++17, in users' builds

// With no usable GPU, its architecture is 0.
template <class Device>
Device device_of_runtime() {
  static std::mutex mutex;
  static std::map<int, cudaDeviceProp> known;
  const std::lock_guard<std::mutex> lock(mutex);
  int index = 0;
  if (cudaGetDevice(&index) != cudaSuccess) return {0, "", 0, 0};
  cudaDeviceProp& gpu = known[index];
  if (gpu.major == 0 && cudaGetDeviceProperties(&gpu, index) != cudaSuccess) return {0, "", 0, 0};
  return {10 * gpu.major + gpu.minor, gpu.name, gpu.multiProcessorCount, static_cast<int>(gpu.sharedMemPerBlockOptin)};
}

inline cudaError_t set_attributes(const void* kernel, const Knobs& knobs, const Shape& shape) {
  if (!shape.is_valid) return cudaErrorInvalidConfiguration;
  cudaFuncAttributes present{};
  cudaError_t status = cudaFuncGetAttributes(&present, kernel);
  const auto set = [&](cudaFuncAttribute attribute, int value) {
    if (status == cudaSuccess) status = cudaFuncSetAttribute(kernel, attribute, value);
  };
  const auto shared_bytes = static_cast<int>(shape.shared_bytes);
  if (shared_bytes > present.maxDynamicSharedSizeBytes) set(cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  if (shape.cluster.x * shape.cluster.y * shape.cluster.z > 8) set(cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  // Both are set even where they are left alone, since another size's config may have set them.
  set(cudaFuncAttributePreferredSharedMemoryCarveout, knobs.carveout);
  return status != cudaSuccess ? status : cudaFuncSetCacheConfig(kernel, static_cast<cudaFuncCache>(knobs.cache));
}

// NOLINTEND(modernize-use-*, readability-redundant-member-init)
}  // namespace launchtune_runtime
