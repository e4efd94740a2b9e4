#pragma once

#include <functional>
#include <random>
#include <vector>

#include "tuner/measure/harness.hpp"
#include "tuner/measure/timing/sampling.hpp"

namespace lt {

// Times launches by events that are all queued before the first one runs, so that the host's delays cannot get in.
class EventTimer {
 public:
  using Step = std::function<void()>;

  // A benchmark can have the readings rounded, as a GPU with a coarser tick would.
  EventTimer(const Harness& harness, const Device& device, double simulated_tick_us = 0);

  // Queues `prepare`, then `launch`, `count` times, and gives the time of each `launch` alone.
  Samples time(std::size_t count, const Step& prepare, const Step& launch);

  double tick_us() const { return tick_us_; }  // 0 where it is fine
  void evict_l2() const { harness_.evict(evicting_.span()); }

 private:
  Samples read_batch(std::size_t count, const Step& prepare, const Step& launch);
  Samples read(std::size_t count, const Step& prepare, const Step& launch);

  const Harness& harness_;
  cuda::Memory evicting_;
  cuda::PinnedMemory flags_{sizeof(harness::GateFlags)};
  std::vector<cuda::Event> events_;
  double simulated_tick_us_;
  double tick_us_ = 0;
  std::minstd_rand random_{std::random_device()()};
  double overhead_us_ = 0;  // what two events read with nothing between them
};

}  // namespace lt
