#include "tuner/plugin/swap/kernel_registry.hpp"

#include <algorithm>
#include <array>

#include "drivers/cuda/elf.hpp"
#include "drivers/cuda/fatbin.hpp"
#include "drivers/cuda/live/program_driver.hpp"

namespace lt::plugin {
namespace {

using cuda::program_driver;
using cuda::require_success;

struct CurrentGpu {
  std::string name;
  int arch = 0;
};

CurrentGpu current_gpu() {
  CUdevice device = 0;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  require_success(LT_DRIVER(cuCtxGetDevice)(&device));
  require_success(LT_DRIVER(cuDeviceGetName)(name.data(), name.size(), device));
  require_success(LT_DRIVER(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  require_success(LT_DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  return {name.data(), 10 * major + minor};
}

// On a stream of its own, since the default stream would wait for the program's work.
void store_address(CUdeviceptr place, CUdeviceptr address) {
  CUstream stream = nullptr;
  require_success(LT_DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING));
  const CUresult copied = LT_DRIVER(cuMemcpyHtoDAsync)(place, &address, sizeof address, stream);
  const CUresult waited = LT_DRIVER(cuStreamSynchronize)(stream);
  LT_DRIVER(cuStreamDestroy)(stream);
  require_success(copied != CUDA_SUCCESS ? copied : waited);
}

CUdeviceptr address_in_module_of(CUfunction function, const std::string& variable) {
  CUmodule module = nullptr;
  CUdeviceptr address = 0;
  require_success(LT_DRIVER(cuFuncGetModule)(&module, function));
  require_success(LT_DRIVER(cuModuleGetGlobal)(&address, nullptr, module, variable.c_str()));
  return address;
}

CUfunction function_in(CUlibrary library, const std::string& symbol) {
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  require_success(LT_DRIVER(cuLibraryGetKernel)(&kernel, library, symbol.c_str()));
  require_success(LT_DRIVER(cuKernelGetFunction)(&function, kernel));
  return function;
}

bool lies_inside(const Guard& guard, const std::vector<CubinParameter>& parameters) {
  return guard.argument < parameters.size() && guard.bytes <= sizeof guard.bits &&
         guard.offset + (guard.is_of_buffer() ? sizeof guard.bits : guard.bytes) <= parameters[guard.argument].bytes;
}

}  // namespace

void KernelRegistry::loaded(void* handle, bool is_library, std::string_view image, std::shared_ptr<const void> owner) {
  const std::scoped_lock lock(mutex_);
  containers_[handle] = std::make_shared<Container>(Container{handle, is_library, image, std::move(owner)});
}

void KernelRegistry::unloading(void* handle) {
  const std::scoped_lock lock(mutex_);
  const auto entry = containers_.extract(handle);
  if (!entry || entry.mapped()->handle != handle) return;
  const Container* const gone = entry.mapped().get();
  if (gone->is_library) std::erase_if(containers_, [&](const auto& each) { return each.second.get() == gone; });
  if (std::erase_if(kernels_, [&](const auto& each) { return each.second->container == gone; }) > 0) ++version_;
  for (const auto& [symbol, kernel] : gone->kernels) {
    for (const auto& [swap, library] : kernel.libraries) LT_DRIVER(cuLibraryUnload)(library);
  }
}

void KernelRegistry::found_module(CUmodule module, CUlibrary library) {
  const std::scoped_lock lock(mutex_);
  unloading(module);
  if (const auto found = containers_.find(library); found != containers_.end()) containers_[module] = found->second;
}

void KernelRegistry::name(void* handle, OwnKernel* kernel) {
  if (kernel_of(handle) == kernel) return;
  kernels_.erase(handle);
  if (kernel != nullptr) kernels_[handle] = kernel;
  ++version_;
}

KernelRegistry::OwnKernel* KernelRegistry::kernel_of(void* handle) {
  const auto found = kernels_.find(handle);
  return found != kernels_.end() ? found->second : nullptr;
}

void KernelRegistry::found_kernel(void* handle, void* container, std::string_view symbol) {
  const std::scoped_lock lock(mutex_);
  const auto found = containers_.find(container);
  if (found == containers_.end() || std::ranges::count(plan_.swaps, symbol, &Swap::symbol) == 0)
    return name(handle, nullptr);
  const std::string key(symbol);
  name(handle, &found->second->kernels.try_emplace(key, OwnKernel{found->second.get(), key}).first->second);
}

void KernelRegistry::found_function(CUfunction function, CUkernel kernel) {
  const std::scoped_lock lock(mutex_);
  name(function, kernel_of(kernel));
}

void KernelRegistry::set_attribute(void* handle, CUfunction_attribute attribute, int value) {
  const std::scoped_lock lock(mutex_);
  OwnKernel* const kernel = kernel_of(handle);
  if (kernel == nullptr) return;
  const auto [entry, is_new] = kernel->attributes.try_emplace(attribute, value);
  if (std::exchange(entry->second, value) != value || is_new) kernel->settings_version = ++version_;
}

void KernelRegistry::set_cache(void* handle, CUfunc_cache cache) {
  const std::scoped_lock lock(mutex_);
  OwnKernel* const kernel = kernel_of(handle);
  if (kernel != nullptr && std::exchange(kernel->cache, cache) != cache) kernel->settings_version = ++version_;
}

CUfunction KernelRegistry::own_function(const OwnKernel& kernel) {
  void* const handle = kernel.container->handle;
  if (kernel.container->is_library) return function_in(static_cast<CUlibrary>(handle), kernel.symbol);
  CUfunction function = nullptr;
  require_success(LT_DRIVER(cuModuleGetFunction)(&function, static_cast<CUmodule>(handle), kernel.symbol.c_str()));
  return function;
}

// As a library, which outlives a reset of the context. Each of the program's modules gets its own, for its variables.
void KernelRegistry::load(OwnKernel& kernel, CUfunction own, LoadedSwap& loaded) {
  const Swap& swap = *loaded.swap;
  loaded.function = own;
  if (swap.cubin.empty() && swap.guards.empty()) return;
  const Cubin cubin = read_cubin(swap.cubin);
  const auto code = std::ranges::find(cubin.kernels, swap.symbol, &CubinKernel::symbol);
  if (code == cubin.kernels.end() ||
      !std::ranges::all_of(swap.guards, [&](const Guard& guard) { return lies_inside(guard, code->parameters); }))
    fail(Cause::failed, "the swap does not fit its cubin");
  loaded.parameters = code->parameters;
  if (CUlibrary library = nullptr; !kernel.libraries.contains(loaded.index)) {
    require_success(
        LT_DRIVER(cuLibraryLoadData)(&library, swap.cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    kernel.libraries[loaded.index] = library;
    containers_.erase(library);  // the hooks took it for the program's
  }
  loaded.function = function_in(kernel.libraries[loaded.index], swap.symbol);
  // `cubin.variables` leaves out names with a dollar sign, which LLVM gives to variables that can change too.
  for (const Elf elf = read_elf(swap.cubin); const ElfSymbol& symbol : elf.symbols) {
    if (!symbol.name.starts_with(variable_address_prefix)) continue;
    const std::string constant(symbol.name);
    loaded.variables.push_back(address_in_module_of(own, constant.substr(variable_address_prefix.size())));
    store_address(address_in_module_of(loaded.function, constant), loaded.variables.back());
  }
}

KernelInContext KernelRegistry::load_swaps(OwnKernel& kernel) {
  KernelInContext result;
  std::optional<std::vector<std::string>> hashes;
  for (std::size_t index = 0; index < plan_.swaps.size(); ++index) {
    const Swap& swap = plan_.swaps[index];
    if (swap.symbol != kernel.symbol) continue;
    LoadedSwap& loaded = result.swaps.emplace_back(LoadedSwap{&swap, index});
    try {
      const cuda::RelaxedCapture relaxed;
      const CurrentGpu gpu = current_gpu();
      if (gpu.name != swap.gpu) {
        loaded.refusal = SwapEvent::other_gpu;
        continue;
      }
      if (!hashes) hashes = kernel_hashes_in(kernel.container->image, kernel.symbol, gpu.arch);
      if (std::ranges::find_first_of(*hashes, swap.code_hashes) == hashes->end()) {
        loaded.refusal = SwapEvent::other_code;
        continue;
      }
      result.own_function = own_function(kernel);
      load(kernel, result.own_function, loaded);
    } catch (const Error&) {
      loaded.refusal = SwapEvent::not_loaded;
    }
  }
  return result;
}

// Where one of these fails and matters, so does the launch, and the program's own code runs.
void KernelRegistry::apply_settings(const OwnKernel& kernel, LoadedSwap& loaded) {
  if (!loaded.refusal && kernel.attributes.contains(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH))
    loaded.refusal = SwapEvent::launch_attribute;
  // The program's own function has its settings already, and these may be those of another GPU.
  if (loaded.refusal || loaded.swap->cubin.empty()) return;
  for (const auto& [attribute, value] : kernel.attributes)
    LT_DRIVER(cuFuncSetAttribute)(loaded.function, attribute, value);
  if (kernel.cache) LT_DRIVER(cuFuncSetCacheConfig)(loaded.function, *kernel.cache);
  if (const std::optional<int> carveout = loaded.swap->carveout)
    LT_DRIVER(cuFuncSetAttribute)(loaded.function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, *carveout);
}

// A function has one carve-out for all its launches, so the first swap that has no code decides it.
void KernelRegistry::set_own_carveout(OwnKernel& kernel, const std::vector<LoadedSwap>& swaps) {
  const auto first = std::ranges::find_if(
      swaps, [](const LoadedSwap& each) { return !each.refusal && each.swap->cubin.empty() && each.swap->carveout; });
  if (first == swaps.end()) return;
  // The hooks take the call for the program's, and would pass the setting on to the other swaps.
  const std::pair settings(kernel.attributes, kernel.settings_version);
  LT_DRIVER(cuFuncSetAttribute)(first->function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                *first->swap->carveout);
  std::tie(kernel.attributes, kernel.settings_version) = settings;
}

const KernelInContext& KernelRegistry::in_context(OwnKernel& kernel, unsigned long long context) {
  if (!kernel.contexts.contains(context)) kernel.contexts[context] = load_swaps(kernel);
  KernelInContext& result = kernel.contexts[context];
  if (result.settings_version != kernel.settings_version) {
    for (LoadedSwap& loaded : result.swaps) apply_settings(kernel, loaded);
    set_own_carveout(kernel, result.swaps);
    result.settings_version = kernel.settings_version;
  }
  return result;
}

const KernelInContext* KernelRegistry::find(void* handle) {
  struct Remembered {
    void* handle = nullptr;
    std::uint64_t version = 0;
    unsigned long long context = 0;
    const KernelInContext* kernel = nullptr;
  };
  constexpr std::uintptr_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  thread_local std::array<Remembered, 256> remembered;
  Remembered& slot = remembered[reinterpret_cast<std::uintptr_t>(handle) * golden_ratio >> 56];
  const bool is_known = slot.handle == handle && slot.version == version_.load(std::memory_order_acquire);
  if (is_known && slot.kernel == nullptr) return nullptr;

  static auto* const context_id = LT_DRIVER(cuCtxGetId);  // unlike its handle, never used again
  unsigned long long context = 0;
  if (context_id(nullptr, &context) != CUDA_SUCCESS) return nullptr;
  if (is_known && slot.context == context) return slot.kernel;

  const std::scoped_lock lock(mutex_);
  OwnKernel* const kernel = kernel_of(handle);
  const KernelInContext* const found = kernel != nullptr ? &in_context(*kernel, context) : nullptr;
  slot = {handle, version_, context, found};
  return found;
}

void KernelRegistry::find_functions_of_kernels() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [handle, kernel] : std::map(kernels_)) find(handle);
}

}  // namespace lt::plugin
