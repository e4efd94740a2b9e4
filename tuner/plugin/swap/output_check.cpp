#include "tuner/plugin/swap/output_check.hpp"

#include <bit>
#include <chrono>

#include "drivers/cuda/live/program_driver.hpp"

namespace lt::plugin {
namespace {

using cuda::program_driver;
using cuda::require_success;

// The data of some allocations, by their addresses.
using MemoryImage = std::map<CUdeviceptr, std::string>;

MemoryImage read_again(const MemoryImage& like) {
  require_success(LT_DRIVER(cuCtxSynchronize)());
  MemoryImage image;
  for (const auto& [address, data] : like) {
    std::string& copy = image[address] = std::string(data.size(), '\0');
    require_success(LT_DRIVER(cuMemcpy)(reinterpret_cast<CUdeviceptr>(copy.data()), address, copy.size()));
  }
  return image;
}

MemoryImage read_reachable(const LoadedSwap& loaded, const cuda::LaunchCall& call) {
  const ParameterCopy parameters(call, loaded.parameters);
  std::vector<CUdeviceptr> words = loaded.variables;
  for (const std::string& value : parameters.values()) {
    for (std::size_t offset = 0; offset + sizeof(CUdeviceptr) <= value.size(); offset += sizeof(CUdeviceptr))
      std::memcpy(&words.emplace_back(), &value[offset], sizeof(CUdeviceptr));
  }
  MemoryImage image;
  for (const CUdeviceptr word : words) {
    if (const auto allocation = cuda::DriverLaunch(call).allocation_at(word))
      image[allocation->address].resize(allocation->bytes);
  }
  return read_again(image);
}

void change_memory(const MemoryImage& from, const MemoryImage& to) {
  for (const auto& [address, data] : to) {
    if (from.at(address) != data)
      require_success(LT_DRIVER(cuMemcpy)(address, reinterpret_cast<CUdeviceptr>(data.data()), data.size()));
  }
  require_success(LT_DRIVER(cuCtxSynchronize)());
}

SwapEvent compare_outputs(const LoadedSwap& loaded, const cuda::LaunchCall& call, const LaunchFunction& launch,
                          bool restores) {
  constexpr int repeats = 2;
  const MemoryImage before = read_reachable(loaded, call);
  const auto output_of = [&](const cuda::LaunchCall& each) {
    require_success(launch(each));
    MemoryImage after = read_again(before);
    change_memory(after, before);
    return after;
  };
  const MemoryImage own = output_of(call);
  SwapEvent event = output_of(swapped_call(call, loaded)) == own ? SwapEvent::same_output : SwapEvent::other_output;
  for (int repeat = 0; repeat < repeats && event == SwapEvent::other_output; ++repeat) {
    if (output_of(call) != own) event = SwapEvent::varying_output;
  }
  if (!restores) change_memory(before, own);
  return event;
}

}  // namespace

bool check_output(Swapper& swapper, const LoadedSwap& loaded, const cuda::LaunchCall& call,
                  const LaunchFunction& launch, bool restores) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds time_for_each_swap{500};
  struct Spent {
    std::uint64_t launches = 0;
    Clock::duration time{};
  };
  // No other swapped launch may start while memory is being put back.
  static std::mutex mutex;
  static auto* const by_swap = new std::map<std::size_t, Spent>();
  const std::scoped_lock lock(mutex);
  Spent& spent = (*by_swap)[loaded.index];
  // One less than a power of two as well, for a kernel that takes turns between two kinds of launch.
  const std::uint64_t number = ++spent.launches;
  const bool is_due = std::has_single_bit(number) || std::has_single_bit(number + 1);
  if (!is_due || spent.time > time_for_each_swap || loaded.swap->cubin.empty()) return false;

  const Clock::time_point start = Clock::now();
  const cuda::RelaxedCapture relaxed;
  swapper.count(loaded, SwapEvent::check_started);
  swapper.count(loaded, compare_outputs(loaded, call, launch, restores));
  spent.time += Clock::now() - start;
  return true;
}

}  // namespace lt::plugin
