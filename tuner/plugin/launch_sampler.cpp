#include "tuner/plugin/launch_sampler.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <span>

namespace lt::plugin {
namespace {

// The one of NVIDIA's libraries, if any, from which this thread is launching.
std::string calling_library() {
  constexpr std::array names{"libcublas", "libcudnn",    "libcufft",  "libcusparse", "libcusolver",
                             "libcurand", "libcutensor", "libcudss",  "libnccl",     "libnpp",
                             "libnvjpeg", "libnvshmem",  "libnvinfer"};
  std::array<void*, 64> frames{};
  const auto count = static_cast<std::size_t>(backtrace(frames.data(), frames.size()));
  for (void* frame : std::span(frames).first(count)) {
    Dl_info place{};
    const std::string file = dladdr(frame, &place) != 0 ? Path(place.dli_fname).filename() : "";
    for (const char* name : names) {
      if (file.starts_with(name)) return name;
    }
  }
  return "";
}

// SplitMix64's. A fixed stride would see only one phase of a program that cycles through its arguments.
std::uint64_t scrambled(std::uint64_t number) {
  number = (number ^ number >> 30) * 0xbf58'476d'1ce4'e5b9;
  number = (number ^ number >> 27) * 0x94d0'49bb'1331'11eb;
  return number ^ number >> 31;
}

}  // namespace

void LaunchSampler::add(const cuda::LiveLaunch& launch) {
  constexpr std::size_t most_shapes = 2048;
  constexpr std::size_t most_others = 128;
  const bool joins_a_graph = launch.joins_a_graph();
  std::unique_lock lock(mutex_);
  auto entry = kernels_.find(launch.symbol());
  if (entry == kernels_.end()) entry = kernels_.emplace(launch.symbol(), Kernel{calling_library()}).first;
  Kernel& kernel = entry->second;
  if (!kernel.library.empty()) return;
  const std::uint64_t number = joins_a_graph ? 0 : ++kernel.direct_launches;
  const std::uint64_t rank = scrambled(++kernel.all_launches);
  const bool is_first = kernel.shapes.size() < most_shapes && kernel.shapes.insert(launch.grid_and_block()).second;
  if (!is_first && kernel.others.size() == most_others && rank > kernel.others.rbegin()->first) return;

  lock.unlock();  // the driver may call back
  cuda::LaunchFacts facts = launch.facts();
  SampledLaunch sample{number, {facts.launch, std::move(facts.parameters)}};
  lock.lock();
  (is_first ? kernel.firsts.emplace_back() : kernel.others[rank]) = std::move(sample);
  if (kernel.others.size() > most_others) kernel.others.erase(std::prev(kernel.others.end()));
}

std::vector<KernelSamples> LaunchSampler::samples() {
  const std::scoped_lock lock(mutex_);
  std::vector<KernelSamples> all;
  for (const auto& [symbol, kernel] : kernels_) {
    KernelSamples& samples = all.emplace_back(KernelSamples{symbol, kernel.library, kernel.firsts});
    for (const auto& [rank, sample] : kernel.others) samples.launches.push_back(sample);
  }
  return all;
}

}  // namespace lt::plugin
