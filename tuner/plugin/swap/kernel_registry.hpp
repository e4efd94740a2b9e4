#pragma once

#include <cuda.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "drivers/cuda/cubin.hpp"
#include "tuner/plugin/plan/swap_counts.hpp"

namespace lt::plugin {

// A swap of the plan, as it stands for one of the program's kernels in one context.
struct LoadedSwap {
  const Swap* swap = nullptr;
  std::size_t index = 0;  // in the plan
  std::optional<SwapEvent> refusal;
  CUfunction function = nullptr;
  std::vector<CubinParameter> parameters;
  std::vector<CUdeviceptr> variables;  // the program's own, which it uses
};

struct KernelInContext {
  CUfunction own_function = nullptr;
  std::vector<LoadedSwap> swaps;
  std::uint64_t settings_version = 0;  // that its functions have
};

// Follows the code that the program loads, to know which handle is which kernel, and loads the plan's code for them.
// Any thread may call it.
class KernelRegistry {
 public:
  explicit KernelRegistry(const Plan& plan) : plan_(plan) {}

  // `handle` is a module or a library. `owner` keeps the image's bytes, unless the program does.
  void loaded(void* handle, bool is_library, std::string_view image, std::shared_ptr<const void> owner);
  void unloading(void* handle);
  void found_module(CUmodule module, CUlibrary library);
  // `handle` is a function of a module, or a kernel of a library.
  void found_kernel(void* handle, void* container, std::string_view symbol);
  void found_function(CUfunction function, CUkernel kernel);
  void set_attribute(void* handle, CUfunction_attribute attribute, int value);
  void set_cache(void* handle, CUfunc_cache cache);

  // For a function or a kernel, in the current context. Null for one that the plan does not name.
  const KernelInContext* find(void* handle);
  // A graph names the function that the driver made of a kernel, which the program may never have asked for.
  void find_functions_of_kernels();

 private:
  struct Container;
  struct OwnKernel {
    Container* container = nullptr;
    std::string symbol;
    std::map<CUfunction_attribute, int> attributes;
    std::optional<CUfunc_cache> cache;
    std::uint64_t settings_version = 1;
    std::map<std::size_t, CUlibrary> libraries;  // of the plan's code, by swap
    std::map<unsigned long long, KernelInContext> contexts;
  };
  struct Container {
    void* handle = nullptr;
    bool is_library = false;
    std::string_view image;
    std::shared_ptr<const void> owner;
    std::map<std::string, OwnKernel, std::less<>> kernels;
  };

  void name(void* handle, OwnKernel* kernel);
  OwnKernel* kernel_of(void* handle);
  const KernelInContext& in_context(OwnKernel& kernel, unsigned long long context);
  static CUfunction own_function(const OwnKernel& kernel);
  KernelInContext load_swaps(OwnKernel& kernel);
  void load(OwnKernel& kernel, CUfunction own, LoadedSwap& loaded);
  static void apply_settings(const OwnKernel& kernel, LoadedSwap& loaded);
  static void set_own_carveout(OwnKernel& kernel, const std::vector<LoadedSwap>& swaps);

  const Plan& plan_;
  // Each thread remembers what `find` gave, until this changes.
  std::atomic<std::uint64_t> version_ = 1;
  // For all below. The calls that this makes to the driver come back through the hooks.
  std::recursive_mutex mutex_;
  std::map<void*, std::shared_ptr<Container>> containers_;
  std::map<void*, OwnKernel*> kernels_;
};

}  // namespace lt::plugin
