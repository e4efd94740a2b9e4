#pragma once

// The driver's functions that `run` stands in front of, as the driver exports them, each with its number of parameters.
// clang-format off
#define LT_HOOKED_CALLS(call)                                                                                     \
  call(cuGetProcAddress, 4) call(cuGetProcAddress_v2, 5)                                                          \
  call(cuLaunchKernel, 11) call(cuLaunchKernel_ptsz, 11) call(cuLaunchKernelEx, 4) call(cuLaunchKernelEx_ptsz, 4) \
  call(cuModuleLoad, 2) call(cuModuleLoadData, 2) call(cuModuleLoadDataEx, 5) call(cuModuleLoadFatBinary, 2)      \
  call(cuModuleUnload, 1) call(cuModuleGetFunction, 3)                                                            \
  call(cuLibraryLoadData, 8) call(cuLibraryLoadFromFile, 8) call(cuLibraryUnload, 1) call(cuLibraryGetModule, 2)  \
  call(cuLibraryGetKernel, 3) call(cuKernelGetFunction, 2)                                                        \
  call(cuFuncSetAttribute, 3) call(cuKernelSetAttribute, 4)                                                       \
  call(cuFuncSetCacheConfig, 2) call(cuKernelSetCacheConfig, 3)                                                   \
  call(cuGraphInstantiateWithFlags, 3) call(cuGraphInstantiateWithParams, 3)                                      \
  call(cuGraphInstantiateWithParams_ptsz, 3) call(cuGraphExecUpdate_v2, 3)                                        \
  call(cuGraphExecKernelNodeSetParams_v2, 3) call(cuGraphLaunch, 2) call(cuGraphLaunch_ptsz, 2)
// clang-format on

// Gives what to call in place of `real`, which is the driver's function of that name.
extern "C" void* launchtune_hook(const char* name, void* real) noexcept;
