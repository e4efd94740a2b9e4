#include "tuner/workers/spare_workers.hpp"

#include "tuner/workers/messages.hpp"

namespace lt {
namespace {

bool answers_with_its_gpu(WorkerLink& spare) {
  const std::optional<std::string> answer = spare.receive();
  try {
    return answer && std::holds_alternative<Gpu>(wire::decode<Reply>(*answer));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<WorkerLink> SpareWorkers::take() {
  if (spares_.empty()) return nullptr;
  Spare spare = std::move(spares_.front());
  spares_.pop_front();
  if (spare.has_context) spare.link->send(wire::encode(Request{OpenRequest()}));  // so that it answers again
  return std::move(spare.link);
}

void SpareWorkers::top_up(const Command& worker, const GpuSlot& slot, std::size_t wanted) {
  while (spares_.size() < wanted) {
    spares_.push_back({slot.host.start(worker)});
    spares_.back().link->send(wire::encode(Request{OpenRequest{.device_index = slot.index, .waits = true}}));
  }
}

void SpareWorkers::end_in_background(std::unique_ptr<WorkerLink> worker) {
  constexpr std::size_t most_ending = 3;
  if (ending_.size() == most_ending) ending_.pop_front();
  ending_.push_back(std::async(std::launch::async, [owned = std::move(worker)] { owned->stop(); }));
}

void SpareWorkers::settle() {
  constexpr Seconds time_to_end{0.1};  // so one that is nearly ready is worth waiting for
  if (!spares_.empty() && !spares_.front().has_context) spares_.front().link->ready(time_to_end);
  for (auto& [link, has_context] : spares_) {
    // Once it has answered, all that can come is the end of the connection.
    if (link->ready(Seconds(0))) has_context = !has_context && answers_with_its_gpu(*link);
    if (!has_context) end_in_background(std::move(link));
  }
  std::erase_if(spares_, [](const Spare& spare) { return !spare.has_context; });
  ending_.clear();
}

void SpareWorkers::end_all() {
  while (std::unique_ptr<WorkerLink> spare = take()) end_in_background(std::move(spare));
  ending_.clear();
}

}  // namespace lt
