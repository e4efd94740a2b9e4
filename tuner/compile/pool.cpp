#include "tuner/compile/pool.hpp"

#include <utility>

namespace lt {

void CompilePool::submit(Task task) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(task));
  if (idle_threads_ < waiting_.size() && std::cmp_less(threads_.size(), options_.jobs)) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
  woken_.notify_one();
}

void CompilePool::drop_waiting_tasks() {
  const std::scoped_lock lock(mutex_);
  waiting_.clear();
}

void CompilePool::work(const std::stop_token& stop) {
  std::optional<Child> compiler;
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    woken_.wait(lock, stop, [this] { return !waiting_.empty(); });
    --idle_threads_;
    if (stop.stop_requested()) return;
    const Task task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task([&](const Job& job) { return compile(job, compiler, stop); });
    lock.lock();
  }
}

CompileOutput CompilePool::compile(const Job& job, std::optional<Child>& compiler, const std::stop_token& stop) {
  const std::string hash = content_hash(job);
  if (std::optional<CompileOutput> output = cache_.find(hash)) {
    ++cached_;
    return *std::move(output);
  }

  if (!compiler) compiler.emplace(options_.worker);
  compiler->channel().send(wire::encode(job));
  const Clock::time_point start = Clock::now();
  while (!compiler->channel().ready(Seconds(0.01))) {
    if (stop.stop_requested() || Clock::now() - start > options_.time_limit) {
      compiler.reset();
      return {.log = fmt::format("{} did not finish within {:g} s", compiler_lost, options_.time_limit.count())};
    }
  }
  const std::optional<std::string> message = compiler->channel().receive();
  if (!message) {
    const std::string end = compiler->stop();
    compiler.reset();
    return {.log = fmt::format("{} ended with {}", compiler_lost, end)};
  }

  // Only a compiler's own verdict is worth keeping: what kept it from running may be gone next time.
  const auto answer = wire::decode<std::variant<CompileOutput, std::string>>(*message);
  if (const auto* trouble = std::get_if<std::string>(&answer)) return {.log = "error: " + *trouble};
  const auto& output = std::get<CompileOutput>(answer);
  ++compiled_;
  if ((output.ok || job.tool == Tool::nvrtc) && !cache_.store(hash, output)) ++unstored_;
  return output;
}

}  // namespace lt
