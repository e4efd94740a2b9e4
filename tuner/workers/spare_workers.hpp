#pragma once

#include <deque>
#include <future>
#include <memory>

#include "tuner/workers/gpu_slots.hpp"

namespace lt {

// Workers that are started before they are needed, and workers that end in the background. Making a context and
// destroying one take most of the time that a candidate's crash costs.
class SpareWorkers {
 public:
  // The one that was started first, whose next message answers its OpenRequest. Null if there is none.
  std::unique_ptr<WorkerLink> take();
  void top_up(const Command& worker, const GpuSlot& slot, std::size_t wanted);

  void end_in_background(std::unique_ptr<WorkerLink> worker);
  // Waits until no context is being made or destroyed, which would disturb a timing. Spares that have one stay.
  void settle();
  int count() const { return static_cast<int>(spares_.size()); }
  // Ends the spares too, and waits until the GPU is rid of them all.
  void end_all();

 private:
  struct Spare {
    std::unique_ptr<WorkerLink> link;
    bool has_context = false;  // as its answer, which has been read, says
  };

  std::deque<Spare> spares_;
  std::deque<std::future<void>> ending_;
};

}  // namespace lt
