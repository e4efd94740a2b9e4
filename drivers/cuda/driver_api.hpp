#pragma once

#include <cudaTypedefs.h>

#include <string>

#include "drivers/system/error.hpp"

// Our name for each function, the driver's, and the version of its signature.
#define LT_CUDA_FUNCTIONS(X)                                          \
  X(error_name, cuGetErrorName, 6000)                                 \
  X(error_text, cuGetErrorString, 6000)                               \
  X(device_count, cuDeviceGetCount, 2000)                             \
  X(device_get, cuDeviceGet, 2000)                                    \
  X(device_name, cuDeviceGetName, 2000)                               \
  X(device_uuid, cuDeviceGetUuid, 11040)                              \
  X(device_attribute, cuDeviceGetAttribute, 2000)                     \
  X(device_memory, cuDeviceTotalMem, 3020)                            \
  X(context_retain, cuDevicePrimaryCtxRetain, 7000)                   \
  X(context_release, cuDevicePrimaryCtxRelease, 11000)                \
  X(context_push, cuCtxPushCurrent, 4000)                             \
  X(context_pop, cuCtxPopCurrent, 4000)                               \
  X(context_id, cuCtxGetId, 12000)                                    \
  X(context_device, cuCtxGetDevice, 2000)                             \
  X(context_synchronize, cuCtxSynchronize, 2000)                      \
  X(context_get_limit, cuCtxGetLimit, 3010)                           \
  X(context_set_limit, cuCtxSetLimit, 3010)                           \
  X(memory_info, cuMemGetInfo, 3020)                                  \
  X(memory_allocate, cuMemAlloc, 3020)                                \
  X(memory_allocate_managed, cuMemAllocManaged, 6000)                 \
  X(memory_free, cuMemFree, 3020)                                     \
  X(memory_range, cuMemGetAddressRange, 3020)                         \
  X(pointer_attribute, cuPointerGetAttribute, 4000)                   \
  X(address_reserve, cuMemAddressReserve, 10020)                      \
  X(address_free, cuMemAddressFree, 10020)                            \
  X(memory_granularity, cuMemGetAllocationGranularity, 10020)         \
  X(memory_create, cuMemCreate, 10020)                                \
  X(memory_release, cuMemRelease, 10020)                              \
  X(memory_map, cuMemMap, 10020)                                      \
  X(memory_unmap, cuMemUnmap, 10020)                                  \
  X(memory_set_access, cuMemSetAccess, 10020)                         \
  X(host_allocate, cuMemHostAlloc, 2020)                              \
  X(host_free, cuMemFreeHost, 2000)                                   \
  X(copy, cuMemcpyAsync, 4000)                                        \
  X(copy_3d, cuMemcpy3DAsync, 3020)                                   \
  X(array_create, cuArray3DCreate, 3020)                              \
  X(array_destroy, cuArrayDestroy, 2000)                              \
  X(texture_create, cuTexObjectCreate, 5000)                          \
  X(texture_destroy, cuTexObjectDestroy, 5000)                        \
  X(surface_create, cuSurfObjectCreate, 5000)                         \
  X(surface_destroy, cuSurfObjectDestroy, 5000)                       \
  X(module_load, cuModuleLoadData, 2000)                              \
  X(module_unload, cuModuleUnload, 2000)                              \
  X(module_function, cuModuleGetFunction, 2000)                       \
  X(module_global, cuModuleGetGlobal, 3020)                           \
  X(function_set_attribute, cuFuncSetAttribute, 9000)                 \
  X(function_set_cache, cuFuncSetCacheConfig, 3000)                   \
  X(blocks_per_sm, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(launch, cuLaunchKernelEx, 11060)                                  \
  X(launch_plain, cuLaunchKernel, 4000)                               \
  X(stream_context, cuStreamGetCtx, 9020)                             \
  X(stream_is_capturing, cuStreamIsCapturing, 10000)                  \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010)  \
  X(stream_create, cuStreamCreate, 2000)                              \
  X(stream_destroy, cuStreamDestroy, 4000)                            \
  X(stream_synchronize, cuStreamSynchronize, 2000)                    \
  X(event_create, cuEventCreate, 2000)                                \
  X(event_destroy, cuEventDestroy, 4000)                              \
  X(event_record, cuEventRecord, 2000)                                \
  X(event_elapsed, cuEventElapsedTime, 2000)

namespace lt::cuda {

struct Api {
#define LT_DECLARE(name, symbol, version) PFN_##symbol##_v##version name = nullptr;
  LT_CUDA_FUNCTIONS(LT_DECLARE)
#undef LT_DECLARE
  int driver_version = 0;  // 13000 is 13.0
};

// Loads and starts the driver on first use. With no driver, no GPU or a driver too old for the toolkit, it fails with
// Cause::no_gpu, and says which.
const Api& api();

class DriverError : public Error {
 public:
  explicit DriverError(CUresult code);
  CUresult code() const { return code_; }

 private:
  CUresult code_;
};

inline void check(CUresult code) {
  if (code != CUDA_SUCCESS) throw DriverError(code);
}

// "an illegal memory access was encountered (CUDA_ERROR_ILLEGAL_ADDRESS)"
std::string describe(CUresult code);

}  // namespace lt::cuda
