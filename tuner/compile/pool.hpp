#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "drivers/system/worker_link.hpp"
#include "tuner/compile/cache.hpp"
#include "tuner/compile/compile_times.hpp"
#include "tuner/compile/job.hpp"
#include "tuner/model/result/tune_report.hpp"

namespace lt {

struct PoolOptions {
  Command worker;  // starts a process that runs `serve_compiles`
  int jobs = 1;
  Path cache_folder;
  std::uint64_t cache_bytes = std::uint64_t{2} << 30;
  std::uint64_t memory_bytes = UINT64_MAX;      // for all compilers on this machine together
  Seconds time_limit{600};                      // of one compile
  std::vector<WorkerHost> hosts{WorkerHost()};  // the jobs are dealt out among these
};

// Runs compilers side by side, each in a process that can crash or be killed without harm to the rest.
class CompilePool {
 public:
  // Gives a job's output, from the cache or a compiler. A compiler that crashes or hangs gives a failed output.
  using Compile = std::function<CompileOutput(const Job&)>;
  using Task = std::function<void(const Compile&)>;

  explicit CompilePool(PoolOptions options);
  ~CompilePool();

  // Tasks without traits start first, in order. Of the others the longest does, so that none runs on alone at the end.
  void submit(Task task, Traits traits = {});
  // The tasks that `submit_all` submits wait until it has finished, so that the first is chosen among them all.
  void submit_together(const std::function<void()>& submit_all);
  // Drops those with traits, which nobody depends on.
  void drop_waiting_tasks();

  int jobs() const { return options_.jobs; }
  CompileCounts counts() const;

 private:
  struct Waiting {
    Task task;
    Traits traits;
  };

  void note_change(int more_running);
  // Waits for so many of the `jobs` equal shares of the memory, and holds them while the answer lives.
  std::shared_ptr<void> reserve(int shares);
  Waiting take_next();
  void work(const WorkerHost& host, const std::stop_token& stop);
  CompileOutput compile(const Job& job, const WorkerHost& host, std::unique_ptr<WorkerLink>& compiler,
                        const std::stop_token& stop);
  // Without an answer the compiler is gone, and `log` says why.
  struct Attempt {
    std::optional<std::string> answer;
    std::string log;
    bool lacked_memory = false;
    bool hung = false;
  };
  Attempt attempt(const Job& job, WorkerLink& compiler, int shares, const std::stop_token& stop);

  PoolOptions options_;
  CompileCache cache_;
  std::atomic<std::size_t> compiled_ = 0;
  std::atomic<std::size_t> cached_ = 0;
  std::atomic<std::size_t> unstored_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  std::deque<Waiting> waiting_;
  CompileTimes times_;
  bool is_gathering_ = false;
  int running_ = 0;  // compilers
  double worked_s_ = 0;
  double active_s_ = 0;
  Clock::time_point changed_;
  std::optional<double> busy_;
  std::size_t idle_threads_ = 0;
  std::mutex queue_for_memory_;  // so that a large compile is not overtaken for ever
  std::condition_variable memory_freed_;
  int shares_taken_ = 0;
  std::vector<std::jthread> threads_;  // last, so that they end before what they use
};

}  // namespace lt
