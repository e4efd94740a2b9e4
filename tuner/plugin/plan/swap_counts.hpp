#pragma once

#include <span>

#include "tuner/plugin/plan/plan.hpp"

namespace lt::plugin {

// What became of a launch. Of the reasons against a swap, a later one means that the launch came nearer to it.
enum class SwapEvent : std::uint8_t {
  swapped,
  check_started,
  same_output,
  other_output,
  varying_output,
  other_gpu,
  other_code,
  not_loaded,
  launch_attribute,
  other_block,
  other_grid,
  other_shared_bytes,
  refused_by_driver,
  first_guard,  // and so on, for each
};

constexpr std::size_t index_of(SwapEvent event, std::size_t guard = 0) {
  return static_cast<std::size_t>(event) + guard;
}

// A counter for each event of each swap, in a file that all the processes of a program map. So nothing is lost,
// however a process ends.
class SwapCounts {
 public:
  // Makes the file if it is not there. One that is there must be of the same plan.
  SwapCounts(const Plan& plan, const Path& file);
  SwapCounts(const SwapCounts&) = delete;
  SwapCounts& operator=(const SwapCounts&) = delete;
  ~SwapCounts();

  void add(std::size_t swap, std::size_t event);
  std::uint64_t get(std::size_t swap, std::size_t event) const { return counts_[starts_[swap] + event]; }
  std::uint64_t get(std::size_t swap, SwapEvent event) const { return get(swap, index_of(event)); }

 private:
  std::vector<std::size_t> starts_;
  std::span<std::uint64_t> counts_;
};

// Why launches of a swap's kernel ran the program's own code, each with its count.
std::vector<std::pair<std::string, std::uint64_t>> misses_of(const Plan& plan, std::size_t swap,
                                                             const SwapCounts& counts);

}  // namespace lt::plugin
