#include "tuner/plugin/plan/swap_counts.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "drivers/system/error.hpp"

namespace lt::plugin {

SwapCounts::SwapCounts(const Plan& plan, const Path& file) {
  std::size_t count = 1;  // nothing empty can be mapped
  for (const Swap& swap : plan.swaps)
    starts_.push_back(std::exchange(count, count + index_of(SwapEvent::first_guard, swap.guards.size())));
  const std::size_t bytes = count * sizeof(std::uint64_t);
  const Descriptor descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const off_t present = lseek(descriptor.get(), 0, SEEK_END);
  if (present > 0 && std::cmp_not_equal(present, bytes)) fail(Cause::failed, "the plan changed while the program ran");
  void* const memory = present > 0 || ftruncate(descriptor.get(), static_cast<off_t>(bytes)) == 0
                           ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor.get(), 0)
                           : MAP_FAILED;
  if (memory == MAP_FAILED) fail(Cause::failed, "cannot count in {}: {}", file.string(), system_error_text());
  counts_ = {static_cast<std::uint64_t*>(memory), count};
}

SwapCounts::~SwapCounts() { munmap(counts_.data(), counts_.size_bytes()); }

void SwapCounts::add(std::size_t swap, std::size_t event) {
  std::atomic_ref(counts_[starts_[swap] + event]).fetch_add(1, std::memory_order_relaxed);
}

std::vector<std::pair<std::string, std::uint64_t>> misses_of(const Plan& plan, std::size_t swap,
                                                             const SwapCounts& counts) {
  const Swap& own = plan.swaps[swap];
  // In the order of the events.
  std::vector<std::string> reasons{
      "the GPU is not " + own.gpu,
      "the kernel's code is not what was optimised",
      "the driver did not load the plan's code, or the program lacks one of its variables",
      "the launch is cooperative, runs in clusters or can be updated from the GPU",
      "the block is not " + to_string(own.range.block),
      own.range.grid ? "the grid is not " + to_string(*own.range.grid) : "the grid is outside the range that was tuned",
      fmt::format("the dynamic shared memory is not {} bytes", own.range.shared_bytes.value_or(0)),
      "the driver refused the swapped launch"};
  for (const Guard& guard : own.guards) reasons.push_back("the plan assumes that " + guard_text(guard));
  std::vector<std::pair<std::string, std::uint64_t>> misses;
  for (std::size_t index = 0; index < reasons.size(); ++index) {
    if (const std::uint64_t count = counts.get(swap, index_of(SwapEvent::other_gpu) + index); count > 0)
      misses.emplace_back(reasons[index], count);
  }
  return misses;
}

}  // namespace lt::plugin
