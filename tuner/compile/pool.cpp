#include "tuner/compile/pool.hpp"

#include <algorithm>
#include <utility>

namespace lt {

void CompilePool::submit(Task task, Traits traits) {
  const std::scoped_lock lock(mutex_);
  const auto place =
      traits.empty() ? std::ranges::find_if_not(waiting_, &Traits::empty, &Waiting::traits) : waiting_.end();
  waiting_.insert(place, {std::move(task), std::move(traits)});
  if (idle_threads_ < waiting_.size() && std::cmp_less(threads_.size(), options_.jobs)) {
    const Host& host = options_.hosts[threads_.size() % options_.hosts.size()];
    threads_.emplace_back([this, &host](const std::stop_token& stop) { work(host, stop); });
  }
  woken_.notify_one();
}

void CompilePool::drop_waiting_tasks() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, [](const Waiting& each) { return !each.traits.empty(); });
}

CompileCounts CompilePool::counts() const {
  const std::scoped_lock lock(mutex_);
  return {compiled_, cached_, unstored_, std::cmp_greater(compiled_.load(), options_.jobs) ? busy_ : std::nullopt};
}

CompilePool::Waiting CompilePool::take_next() {
  constexpr std::ptrdiff_t most_compared = 64;
  const auto next = std::ranges::max_element(
      waiting_.begin(), waiting_.begin() + std::min(most_compared, std::ssize(waiting_)), {},
      [this](const Waiting& each) { return each.traits.empty() ? HUGE_VAL : times_.length_of(each.traits); });
  Waiting taken = std::move(*next);
  waiting_.erase(next);
  return taken;
}

void CompilePool::note_change(int more_running) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point before = std::exchange(changed_, Clock::now());
  if (running_ > 0) {
    active_s_ += Seconds(changed_ - before).count();
    worked_s_ += running_ * Seconds(changed_ - before).count();
  }
  if (more_running > 0 && running_ > 0) busy_ = worked_s_ / options_.jobs / active_s_;
  running_ += more_running;
}

void CompilePool::work(const Host& host, const std::stop_token& stop) {
  std::unique_ptr<Link> compiler;
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    woken_.wait(lock, stop, [this] { return !waiting_.empty(); });
    --idle_threads_;
    if (stop.stop_requested()) return;
    const auto [task, traits] = take_next();
    lock.unlock();
    const Clock::time_point start = Clock::now();
    task([&](const Job& job) { return compile(job, host, compiler, stop); });
    lock.lock();
    if (!traits.empty()) times_.learn(traits, Seconds(Clock::now() - start).count());
  }
}

CompileOutput CompilePool::compile(const Job& job, const Host& host, std::unique_ptr<Link>& compiler,
                                   const std::stop_token& stop) {
  const std::string hash = content_hash(job);
  if (std::optional<CompileOutput> output = cache_.find(hash)) {
    ++cached_;
    return *std::move(output);
  }

  note_change(+1);
  const std::shared_ptr<void> running(nullptr, [this](void*) { note_change(-1); });
  if (!compiler) compiler = host.start(options_.worker);
  compiler->send(wire::encode(job));
  const Clock::time_point start = Clock::now();
  // With a thousand jobs, waking each often would keep a core busy.
  while (!compiler->ready(Seconds(0.01 + 2e-4 * options_.jobs))) {
    if (stop.stop_requested() || Clock::now() - start > options_.time_limit) {
      compiler.reset();
      return {.log = fmt::format("{} did not finish within {:g} s", compiler_lost, options_.time_limit.count())};
    }
  }
  const std::optional<std::string> message = compiler->receive();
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
