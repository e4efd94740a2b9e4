#include "tuner/plugin/swap/swapper.hpp"

#include <algorithm>
#include <cstdio>
#include <span>

#include "drivers/cuda/live/program_driver.hpp"

namespace lt::plugin {
namespace {

using cuda::LaunchCall;
using cuda::program_driver;

// Null where the launch lacks it.
const void* argument_of(const LaunchCall& call, const std::vector<CubinParameter>& layout, std::size_t index) {
  if (call.parameters != nullptr) return call.parameters[index];
  const std::string_view packed = cuda::packed_parameters(call.extra);
  return layout[index].offset + layout[index].bytes <= packed.size() ? &packed[layout[index].offset] : nullptr;
}

CUdeviceptr pointer_in(const void* argument, const Guard& guard) {
  CUdeviceptr pointer = 0;
  if (argument != nullptr) std::memcpy(&pointer, static_cast<const char*>(argument) + guard.offset, sizeof pointer);
  return pointer;
}

// The buffers' sizes follow the program's input, so only the driver can tell where the written one ends.
bool shares_no_allocation(CUdeviceptr written, const LoadedSwap& loaded, const LaunchCall& call) {
  static auto* const ask = LT_DRIVER(cuPointerGetAttributes);
  std::array questions{CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  std::array<void*, questions.size()> answers{&start, &bytes};
  if (ask(questions.size(), questions.data(), answers.data(), written) != CUDA_SUCCESS || bytes == 0) return false;
  return std::ranges::none_of(loaded.swap->guards, [&](const Guard& guard) {
    return guard.kind == GuardKind::read_only &&
           pointer_in(argument_of(call, loaded.parameters, guard.argument), guard) - start < bytes;
  });
}

bool guard_holds(const Guard& guard, const LoadedSwap& loaded, const LaunchCall& call) {
  const void* const argument = argument_of(call, loaded.parameters, guard.argument);
  if (argument == nullptr) return false;
  if (!guard.is_of_buffer()) return value_fits(guard, argument);
  return guard.kind != GuardKind::written || shares_no_allocation(pointer_in(argument, guard), loaded, call);
}

// All but those that say nothing about how the blocks are laid out.
bool bars_a_swap(const CUlaunchAttribute& attribute) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: return value.cooperative != 0;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: return value.clusterDim.x * value.clusterDim.y * value.clusterDim.z > 1;
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return false;
    default: return true;
  }
}

// The index of the first reason against the swap, or that of `swapped`.
std::size_t event_of(const LoadedSwap& loaded, const LaunchCall& call) {
  using enum SwapEvent;
  if (loaded.refusal) return index_of(*loaded.refusal);
  const CUlaunchConfig& config = call.config;
  const LaunchRange& range = loaded.swap->range;
  if (call.cooperative || std::ranges::any_of(std::span(config.attrs, config.numAttrs), bars_a_swap))
    return index_of(launch_attribute);
  if (range.block != Dim3{config.blockDimX, config.blockDimY, config.blockDimZ}) return index_of(other_block);
  if (!range.has_grid({config.gridDimX, config.gridDimY, config.gridDimZ})) return index_of(other_grid);
  if (range.shared_bytes.value_or(config.sharedMemBytes) != config.sharedMemBytes) return index_of(other_shared_bytes);
  for (std::size_t guard = 0; guard < loaded.swap->guards.size(); ++guard) {
    if (!guard_holds(loaded.swap->guards[guard], loaded, call)) return index_of(first_guard, guard);
  }
  return index_of(swapped);
}

}  // namespace

ParameterCopy::ParameterCopy(const LaunchCall& call, const std::vector<CubinParameter>& layout) {
  for (std::size_t index = 0; index < layout.size(); ++index) {
    const void* const argument = argument_of(call, layout, index);
    if (argument == nullptr) fail(Cause::failed, "the launch lacks an argument");
    values_.emplace_back(static_cast<const char*>(argument), layout[index].bytes);
  }
  for (std::string& value : values_) pointers_.push_back(value.data());
}

LaunchCall ParameterCopy::in(LaunchCall call) {
  call.parameters = pointers_.data();
  call.extra = nullptr;
  return call;
}

LaunchCall swapped_call(LaunchCall call, const LoadedSwap& loaded) {
  call.function = loaded.function;
  if (const std::optional<Launch>& launch = loaded.swap->launch) {
    const auto extents = [](const Dim3& shape) {
      return std::tuple(static_cast<unsigned>(shape.x), static_cast<unsigned>(shape.y), static_cast<unsigned>(shape.z));
    };
    CUlaunchConfig& config = call.config;
    std::tie(config.gridDimX, config.gridDimY, config.gridDimZ) = extents(launch->grid);
    std::tie(config.blockDimX, config.blockDimY, config.blockDimZ) = extents(launch->block);
    config.sharedMemBytes = static_cast<unsigned>(launch->shared_bytes);
  }
  return call;
}

Swapper::Swapper(const Path& folder) : plan_(read_plan(folder)) {
  // On another machine of a job, the folder for the counts is not there.
  const char* const file = std::getenv(counts_variable);
  if (file == nullptr || !std::filesystem::exists(file)) return;
  counts_.emplace(plan_, file);
  checks_outputs_ = std::getenv(check_variable) != nullptr;
}

Swapper* Swapper::of_process() noexcept {
  // Never destroyed: the program may launch while its statics are being destroyed.
  static Swapper* const swapper = []() -> Swapper* {
    try {
      const char* const folder = std::getenv(plan_variable);
      return folder != nullptr && *folder != '\0' ? new Swapper(folder) : nullptr;
    } catch (const std::exception& error) {
      std::fprintf(stderr, "launchtune: no launch is swapped: %s\n", error.what());
      return nullptr;
    }
  }();
  return swapper;
}

const LoadedSwap* Swapper::choose(const KernelInContext& kernel, const LaunchCall& call) {
  std::size_t nearest_swap = 0;
  std::size_t nearest_event = 0;
  for (const LoadedSwap& loaded : kernel.swaps) {
    const std::size_t event = event_of(loaded, call);
    if (event == index_of(SwapEvent::swapped)) return &loaded;
    if (event > nearest_event) std::tie(nearest_swap, nearest_event) = std::pair(loaded.index, event);
  }
  if (counts_) counts_->add(nearest_swap, nearest_event);
  return nullptr;
}

}  // namespace lt::plugin
