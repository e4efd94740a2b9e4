#pragma once

#include <cuda.h>

#include <mutex>
#include <optional>

#include "tuner/header/runtime/guards.hpp"
#include "tuner/header/runtime/modules.hpp"

namespace launchtune_runtime {
// NOLINTBEGIN(modernize-use-*, readability-redundant-*): C++17, in users' builds

// A winner's rewritten code, for exactly its GPU and its sizes.
struct Rewritten {
  int code;
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes;
  const Guard* first_guard;
  const Guard* end_of_guards;
};

// Launches the embedded code of one `Kernel`, which is a generated struct of its tables and rules.
template <class Kernel>
class Launcher {
 public:
  using Sizes = typename Kernel::Sizes;

  static CUresult launch(CUstream stream, const Sizes& sizes, void** arguments) {
    // A thread that launches the same sizes again takes no lock and makes no choice.
    thread_local Plan plan;
    static_assert(std::is_trivially_destructible_v<Plan>, "it must outlast the destructors of statics");
    Place place;
    Status status;
    if (!status(place.find(stream))) return status.code;
    if (plan.context != place.id || !plan.sizes || !Kernel::same(*plan.sizes, sizes)) {
      if (!status(make(plan, place, sizes))) return status.code;
    }
    for (const Number& number : *plan.arguments) {
      std::memcpy(static_cast<char*>(arguments[number.index]) + number.offset, number.bytes.data(), number.size);
    }
    return start(plan, stream, arguments);
  }

  // With no usable GPU, its architecture is 0.
  static typename Kernel::Device device(CUstream stream) {
    const std::lock_guard<std::mutex> lock(state().mutex);
    Place place;
    Resident* resident = nullptr;
    if (place.find(stream) != CUDA_SUCCESS || settle(place, resident) != CUDA_SUCCESS) return {0, "", 0, 0};
    return device_of(*resident);
  }

  static CUresult set(CUstream stream, std::size_t constant, const void* data, std::size_t bytes) {
    Patch setting{constant, 0, std::string(bytes, '\0')};
    Place place;
    Status status;
    if (!status(place.find(stream)) || !status(copy(setting.bytes.data(), address_of(data), bytes, stream)))
      return status.code;
    const std::lock_guard<std::mutex> lock(state().mutex);
    Resident* resident = nullptr;
    if (!status(settle(place, resident))) return status.code;
    resident->settings[constant].index = constant;
    resident->settings[constant].bytes.replace(0, bytes, setting.bytes);
    return aside(place.context, [&](CUstream own) {
      for (const auto& [key, module] : resident->modules) {
        if (status && status(module.write(setting, own))) status(write(module, module.constants, own));
      }
      return status.code;
    });
  }

  static CUresult get(CUstream stream, const Sizes& sizes, std::size_t constant, void* data, std::size_t bytes) {
    Plan plan;
    Place place;
    Status status;
    CUdeviceptr address = 0;
    if (status(place.find(stream)) && status(make(plan, place, sizes)) &&
        status(aside(place.context, [&](CUstream) { return plan.module->find(constant, bytes, address); }))) {
      status(copy(data, address, bytes, stream));
    }
    return status.code;
  }

 private:
  // A context's handle may come back after the context is destroyed. Its id never does.
  struct Place {
    CUresult find(CUstream stream) {
      const CUresult status = context_of(stream, context);
      return status != CUDA_SUCCESS ? status : cuCtxGetId(context, &id);
    }

    CUcontext context = nullptr;
    unsigned long long id = 0;
  };

  struct Plan {
    unsigned long long context = 0;
    std::optional<Sizes> sizes;
    const Module* module = nullptr;
    Knobs knobs;
    Shape shape;
    std::optional<typename Kernel::Numbers> arguments;
    const Rewritten* rewritten = nullptr;
    const Module* rewritten_module = nullptr;
  };

  struct State {
    std::mutex mutex;
    std::map<unsigned long long, Resident> residents;
  };

  // Never destroyed, so that the destructors of other statics may still launch.
  static State& state() {
    static auto* const shared = new State;
    return *shared;
  }

  static CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

  static CUresult copy(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    const CUresult status = cuMemcpyAsync(address_of(to), from, bytes, stream);
    return status != CUDA_SUCCESS ? status : cuStreamSynchronize(stream);
  }

  static CUresult write(const Module& module, const std::vector<Patch>& patches, CUstream stream) {
    Status status;
    for (const Patch& patch : patches) {
      if (status) status(module.write(patch, stream));
    }
    return status.code;
  }

  static typename Kernel::Device device_of(const Resident& resident) {
    return {resident.arch, resident.name.data(), resident.sm_count, resident.max_shared_bytes};
  }

  static CUresult settle(const Place& place, Resident*& resident) {
    resident = &state().residents[place.id];
    return resident->arch != 0 ? CUDA_SUCCESS
                               : aside(place.context, [&](CUstream) { return describe_current_gpu(*resident); });
  }

  // The spec's fixed values go in first, then the program's, then those that must agree with the launch.
  static CUresult fill(Module& module, const Resident& resident, const Knobs& knobs, CUstream stream) {
    const Image* image = image_for(Kernel::images, knobs.code, resident.arch);
    if (image == nullptr) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    std::vector<Patch> patches = Kernel::fixed_constants();
    for (const auto& [constant, setting] : resident.settings) patches.push_back(setting);
    patches.insert(patches.end(), module.constants.begin(), module.constants.end());
    Status status;
    if (status(load(*image, knobs, module))) status(write(module, patches, stream));
    if (!status && module.handle != nullptr) cuModuleUnload(module.handle);
    return status.code;
  }

  static CUresult make(Plan& plan, const Place& place, const Sizes& sizes) {
    const std::lock_guard<std::mutex> lock(state().mutex);
    Resident* resident = nullptr;
    Status status;
    if (!status(settle(place, resident))) return status.code;
    const auto config = Kernel::choose(device_of(*resident), sizes);
    if (config.match == Match::none) return CUDA_ERROR_INVALID_VALUE;

    plan = {0, sizes, nullptr, config, config.shape(sizes), Kernel::arguments(config, sizes)};
    if (!status(find_module(place, *resident, config, sizes, plan.module))) return status.code;
    if (config.match == Match::exact) plan.rewritten = Kernel::rewritten(device_of(*resident), sizes);
    if (plan.rewritten != nullptr) {
      auto other = config;
      other.code = plan.rewritten->code;
      if (!status(find_module(place, *resident, other, sizes, plan.rewritten_module))) return status.code;
    }
    plan.context = place.id;
    return CUDA_SUCCESS;
  }

  template <class Config>
  static CUresult find_module(const Place& place, Resident& resident, const Config& config, const Sizes& sizes,
                              const Module*& module) {
    Module fresh;
    fresh.constants = Kernel::constants(config, sizes);
    Resident::Key key{config.code, config.carveout, config.cache, ""};
    for (const Patch& patch : fresh.constants) std::get<std::string>(key) += patch.bytes;
    auto found = resident.modules.find(key);
    if (found == resident.modules.end()) {
      const CUresult status = aside(place.context, [&](CUstream own) { return fill(fresh, resident, config, own); });
      if (status != CUDA_SUCCESS) return status;
      found = resident.modules.emplace(key, fresh).first;
    }
    module = &found->second;
    return found->second.allow(config.shape(sizes));
  }

  static CUresult start(const Plan& plan, CUstream stream, void** arguments) {
    const bool is_rewritten =
        plan.rewritten != nullptr && guards_hold(plan.rewritten->first_guard, plan.rewritten->end_of_guards, arguments);
    CUfunction function = (is_rewritten ? plan.rewritten_module : plan.module)->function;
    const Dim3& grid = is_rewritten ? plan.rewritten->grid : plan.shape.grid;
    const Dim3& block = is_rewritten ? plan.rewritten->block : plan.knobs.block;
    const Dim3& cluster = plan.shape.cluster;
    const auto shared = static_cast<unsigned>(is_rewritten ? plan.rewritten->shared_bytes : plan.shape.shared_bytes);
    if (grid.x == 0 || grid.y == 0 || grid.z == 0) return CUDA_SUCCESS;
    if (!plan.knobs.cooperative && cluster.x == 0) {
      return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments,
                            nullptr);
    }
    std::array<CUlaunchAttribute, 2> attributes{};
    attributes[0].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[0].value.cooperative = plan.knobs.cooperative ? 1 : 0;
    attributes[1].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[1].value.clusterDim = {cluster.x, cluster.y, cluster.z};
    const CUlaunchConfig launch{grid.x,  grid.y, grid.z, block.x,           block.y,
                                block.z, shared, stream, attributes.data(), cluster.x > 0 ? 2U : 1U};
    return cuLaunchKernelEx(&launch, function, arguments, nullptr);
  }
};

// A __constant__ or __device__ variable of the embedded code, in the stream's context.
template <class Kernel, std::size_t Index, std::size_t Bytes>
struct Constant {
  // From host or device memory, once the stream's earlier work is done. It holds for every later launch.
  CUresult set(CUstream stream, const void* data, std::size_t bytes) const {
    return bytes > Bytes ? CUDA_ERROR_INVALID_VALUE : Launcher<Kernel>::set(stream, Index, data, bytes);
  }

  // As the launches at these sizes left it.
  CUresult get(CUstream stream, const typename Kernel::Sizes& sizes, void* data, std::size_t bytes) const {
    return Launcher<Kernel>::get(stream, sizes, Index, data, bytes);
  }
};

// NOLINTEND(modernize-use-*, readability-redundant-*)
}  // namespace launchtune_runtime
