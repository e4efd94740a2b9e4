#pragma once

#include <functional>
#include <future>

#include "drivers/system/process.hpp"

namespace lt {

// Called often while waiting. It throws to give up.
using Checkpoint = std::function<void()>;

template <class T>
T wait_for(const std::shared_future<T>& future, const Checkpoint& checkpoint) {
  while (future.wait_for(Seconds(0.02)) != std::future_status::ready) checkpoint();
  return future.get();
}

// A future whose value is there from the start.
template <class T>
std::shared_future<T> ready_future(T value) {
  std::promise<T> known;
  known.set_value(std::move(value));
  return known.get_future();
}

}  // namespace lt
