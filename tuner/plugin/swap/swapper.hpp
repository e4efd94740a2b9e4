#pragma once

#include <functional>

#include "drivers/cuda/live/driver_launch.hpp"
#include "tuner/plugin/swap/kernel_registry.hpp"

namespace lt::plugin {

// A launch's parameters, in memory of their own.
class ParameterCopy {
 public:
  ParameterCopy(const cuda::LaunchCall& call, const std::vector<CubinParameter>& layout);
  ParameterCopy(const ParameterCopy&) = delete;
  ParameterCopy(ParameterCopy&&) = default;

  const std::vector<std::string>& values() const { return values_; }
  // `call` with these.
  cuda::LaunchCall in(cuda::LaunchCall call);

 private:
  std::vector<std::string> values_;
  std::vector<void*> pointers_;
};

// The launch that takes the place of `call`.
cuda::LaunchCall swapped_call(cuda::LaunchCall call, const LoadedSwap& loaded);

// The plan of this process.
class Swapper {
 public:
  // Null where the environment names none, or it cannot be read, which is said once.
  static Swapper* of_process() noexcept;

  KernelRegistry& registry() { return registry_; }
  bool checks_outputs() const { return checks_outputs_; }

  // The first swap of the kernel that fits the launch. Where none does, the nearest miss is counted.
  const LoadedSwap* choose(const KernelInContext& kernel, const cuda::LaunchCall& call);
  void count(const LoadedSwap& loaded, SwapEvent event) {
    if (counts_) counts_->add(loaded.index, index_of(event));
  }

 private:
  explicit Swapper(const Path& folder);

  Plan plan_;
  KernelRegistry registry_{plan_};
  std::optional<SwapCounts> counts_;
  bool checks_outputs_ = false;
};

}  // namespace lt::plugin
