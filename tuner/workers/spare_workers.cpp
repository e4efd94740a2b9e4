#include "tuner/workers/spare_workers.hpp"

#include "tuner/workers/messages.hpp"

namespace lt {

std::unique_ptr<WorkerLink> SpareWorkers::take() {
  if (spares_.empty()) return nullptr;
  std::unique_ptr<WorkerLink> spare = std::move(spares_.front());
  spares_.pop_front();
  return spare;
}

void SpareWorkers::top_up(const Command& worker, const GpuSlot& slot, std::size_t wanted) {
  while (spares_.size() < wanted)
    spares_.emplace_back(slot.host.start(worker))->send(wire::encode(Request{OpenRequest{slot.index, /*waits=*/true}}));
}

void SpareWorkers::end_in_background(std::unique_ptr<WorkerLink> worker) {
  constexpr std::size_t most_ending = 3;
  if (ending_.size() == most_ending) ending_.pop_front();
  ending_.push_back(std::async(std::launch::async, [owned = std::move(worker)] { owned->stop(); }));
}

void SpareWorkers::settle() {
  constexpr Seconds time_to_end{0.1};  // so one that is nearly ready is worth waiting for
  if (!spares_.empty()) spares_.front()->ready(time_to_end);
  for (std::unique_ptr<WorkerLink>& spare : spares_) {
    if (!spare->ready(Seconds(0))) end_in_background(std::move(spare));
  }
  std::erase(spares_, nullptr);
  ending_.clear();
}

void SpareWorkers::end_all() {
  while (std::unique_ptr<WorkerLink> spare = take()) end_in_background(std::move(spare));
  ending_.clear();
}

}  // namespace lt
