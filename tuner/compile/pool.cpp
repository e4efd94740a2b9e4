#include "tuner/compile/pool.hpp"

#include <algorithm>
#include <utility>

#include "drivers/system/text.hpp"

namespace lt {

namespace {

// The compilers say so in several ways, and call it an error in the source.
bool ran_out_of_room(const std::string& log) {
  return std::ranges::any_of(std::array{"out of memory", "Memory allocation failure", "No space left"},
                             [&](const char* words) { return log.find(words) != std::string::npos; });
}

}  // namespace

CompilePool::CompilePool(PoolOptions options)
    : options_(std::move(options)), cache_(options_.cache_folder, options_.cache_bytes) {
  constexpr std::uint64_t least_share_bytes = 256 << 20;
  if (options_.hosts.front().rank != 0) return;
  options_.jobs = static_cast<int>(
      std::clamp<std::uint64_t>(options_.memory_bytes / least_share_bytes, 1, static_cast<unsigned>(options_.jobs)));
}

// All are told before any is joined, since one may be waiting for the memory of another.
CompilePool::~CompilePool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void CompilePool::submit(Task task, Traits traits) {
  const std::scoped_lock lock(mutex_);
  const auto place =
      traits.empty() ? std::ranges::find_if_not(waiting_, &Traits::empty, &Waiting::traits) : waiting_.end();
  waiting_.insert(place, {std::move(task), std::move(traits)});
  if (idle_threads_ < waiting_.size() && std::cmp_less(threads_.size(), options_.jobs)) {
    const WorkerHost& host = options_.hosts[threads_.size() % options_.hosts.size()];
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

void CompilePool::submit_together(const std::function<void()>& submit_all) {
  const auto gather = [this](bool is_on) {
    const std::scoped_lock lock(mutex_);
    is_gathering_ = is_on;
    woken_.notify_all();
  };
  gather(true);
  const std::shared_ptr<void> gathering(nullptr, [&](void*) { gather(false); });
  submit_all();
}

CompilePool::Waiting CompilePool::take_next() {
  constexpr std::ptrdiff_t most_compared = 64;
  const auto next = std::ranges::max_element(
      waiting_.begin(), waiting_.begin() + std::min(most_compared, std::ssize(waiting_)), {},
      [this](const Waiting& each) { return each.traits.empty() ? HUGE_VAL : times_.length_of(each.traits); });
  Waiting taken = std::move(*next);
  waiting_.erase(next);
  times_.note_start(taken.traits);
  return taken;
}

void CompilePool::work(const WorkerHost& host, const std::stop_token& stop) {
  std::unique_ptr<WorkerLink> compiler;
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    woken_.wait(lock, stop,
                [this] { return !waiting_.empty() && (!is_gathering_ || waiting_.front().traits.empty()); });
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

std::shared_ptr<void> CompilePool::reserve(int shares) {
  const std::scoped_lock first_in_line(queue_for_memory_);
  std::unique_lock lock(mutex_);
  memory_freed_.wait(lock, [&] { return shares_taken_ + shares <= options_.jobs; });
  shares_taken_ += shares;
  return {nullptr, [this, shares](void*) {
            const std::scoped_lock relock(mutex_);
            shares_taken_ -= shares;
            memory_freed_.notify_one();
          }};
}

CompilePool::Attempt CompilePool::attempt(const Job& job, WorkerLink& compiler, int shares,
                                          const std::stop_token& stop) {
  const std::shared_ptr<void> memory = reserve(shares);
  const std::uint64_t allowed_bytes =
      options_.memory_bytes / static_cast<unsigned>(options_.jobs) * static_cast<unsigned>(shares);
  if (job.is_counted) note_change(+1);
  const std::shared_ptr<void> running(nullptr, [&](void*) {
    if (job.is_counted) note_change(-1);
  });
  compiler.send(wire::encode(job));
  // With a thousand jobs, waking each often would keep a core busy.
  const Seconds poll_period(0.03 + 2e-4 * options_.jobs);
  Timeout timeout(options_.time_limit, poll_period);
  while (!compiler.ready(poll_period)) {
    if (stop.stop_requested() || timeout.has_expired())
      return {.log = fmt::format("did not finish within {:g} s", options_.time_limit.count()), .hung = true};
    if (compiler.resident_bytes() > allowed_bytes) {
      compiler.stop();
      return {.log = fmt::format("needs more than {} of memory", bytes_text(allowed_bytes)), .lacked_memory = true};
    }
  }
  if (std::optional<std::string> answer = compiler.receive()) return {.answer = std::move(answer)};
  const std::string end = compiler.stop();
  return {.log = "ended with " + end, .lacked_memory = was_killed(end)};
}

CompileOutput CompilePool::compile(const Job& job, const WorkerHost& host, std::unique_ptr<WorkerLink>& compiler,
                                   const std::stop_token& stop) {
  const std::string hash = content_hash(job);
  if (std::optional<CompileOutput> output = cache_.find(hash)) {
    cached_ += job.is_counted ? 1 : 0;
    return *std::move(output);
  }

  // One that outgrows its share of the memory starts again with more, while fewer run beside it.
  Attempt last;
  for (int shares = 1;; shares = std::min(4 * shares, options_.jobs)) {
    if (!compiler) compiler = host.start(options_.worker);
    last = attempt(job, *compiler, shares, stop);
    if (!last.answer || shares > 1) compiler.reset();
    if (!last.lacked_memory || shares == options_.jobs || host.rank != 0) break;
  }
  if (!last.answer)
    return {.log = "error: the compiler " + last.log,
            .fault = last.hung ? CompilerFault::hung : CompilerFault::crashed};
  // Only a compiler's own verdict is worth keeping: what kept it from running may be gone next time.
  const auto answer = wire::decode<std::variant<CompileOutput, std::string>>(*last.answer);
  if (const auto* trouble = std::get_if<std::string>(&answer)) return {.log = "error: " + *trouble};
  const auto& output = std::get<CompileOutput>(answer);
  compiled_ += job.is_counted ? 1 : 0;
  const bool is_verdict = output.ok || (job.tool == Tool::nvrtc && !ran_out_of_room(output.log));
  if (is_verdict && !cache_.store(hash, output)) ++unstored_;
  return output;
}

}  // namespace lt
