#pragma once

#include <functional>
#include <vector>

#include "tuner/measure/harness.hpp"
#include "tuner/measure/timing/sampling.hpp"

namespace lt {

// Times launches by events that are all queued before the first one runs, so that the host's delays cannot get in.
class EventTimer {
 public:
  using Step = std::function<void()>;

  EventTimer(const Harness& harness, const Device& device);

  // Queues `prepare`, then `launch`, `count` times, and gives the time of each `launch` alone.
  Samples time(std::size_t count, const Step& prepare, const Step& launch);

  void evict_l2() const { harness_.evict(evicting_.span()); }

 private:
  Samples time_batch(std::size_t count, const Step& prepare, const Step& launch);

  const Harness& harness_;
  cuda::Memory evicting_;
  cuda::PinnedMemory flags_{sizeof(harness::GateFlags)};
  std::vector<cuda::Event> events_;
  double overhead_us_ = 0;  // what two events read with nothing between them
};

}  // namespace lt
