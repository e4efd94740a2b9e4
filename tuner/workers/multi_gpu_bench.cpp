#include <algorithm>
#include <atomic>
#include <mutex>

#include "tuner/workers/worker_bench.hpp"

namespace lt {
namespace {

class MultiGpuBench : public Bench {
 public:
  MultiGpuBench(const Command& worker, const std::vector<GpuSlot>& slots, Checkpoint checkpoint)
      : checkpoint_(std::move(checkpoint)), gpus_(slots.size()) {
    // The caller's checkpoint belongs to the caller's thread.
    const Checkpoint until_stopping = [this] {
      if (is_stopping_) throw Error(Cause::interrupted, "interrupted");
    };
    std::vector<std::shared_future<Gpu>> opened;
    for (std::size_t place = 0; place < slots.size(); ++place) {
      GpuWorker& gpu = gpus_[place];
      gpu.slot = slots[place];
      opened.push_back(assign(gpu, [&gpu, worker, until_stopping] {
        return (gpu.bench = make_worker_bench(worker, gpu.slot, until_stopping))->gpu();
      }));
    }
    try {
      for (std::size_t place = 0; place < slots.size(); ++place) {
        gpus_[place].error_text = error_of([&] { gpu_ = wait_for(opened[place], checkpoint_); });
      }
      if (std::ranges::none_of(gpus_, &GpuWorker::is_open)) opened.front().get();
    } catch (...) {
      is_stopping_ = true;
      throw;
    }
  }
  MultiGpuBench(const MultiGpuBench&) = delete;
  MultiGpuBench& operator=(const MultiGpuBench&) = delete;
  ~MultiGpuBench() override {
    is_stopping_ = true;
    for (const GpuWorker& gpu : gpus_) {
      if (gpu.job.valid()) gpu.job.wait();
    }
  }

  Gpu gpu() override { return gpu_; }

  // A GPU on which the reference does not run, for lack of memory say, sits this problem out.
  Reference prepare(const Setup& setup) override {
    std::vector<std::pair<GpuWorker*, std::shared_future<Reference>>> references;
    for (GpuWorker& gpu : gpus_) wait_until_idle(gpu);
    setup_ = setup;
    for (GpuWorker& gpu : gpus_) {
      if (gpu.is_open())
        references.emplace_back(&gpu, assign(gpu, [&gpu, setup] { return gpu.bench->prepare(setup); }));
    }
    std::optional<Reference> good;
    for (auto& [gpu, future] : references) {
      gpu->lags = false;
      gpu->error_text = error_of([&, &outcome = future] {
        const Reference reference = wait_for(outcome, checkpoint_);
        if (reference.measurement.status != Status::ok) throw Error(Cause::failed, reference.measurement.detail);
        if (!good) good = reference;
      });
    }
    if (references.empty()) throw BenchLost(Cause::failed, "every GPU was lost");
    if (!good) return references.front().second.get();
    for (const GpuWorker& gpu : gpus_) {
      if (gpu.error_text && !gpu.is_lost)
        good->warnings.push_back(
            fmt::format("GPU {} of rank {} is left out: {}", gpu.slot.index, gpu.slot.host.rank, *gpu.error_text));
    }
    return *good;
  }

  Measurement measure(const Candidate& candidate, const SamplingPolicy& policy) override {
    if (policy.stage == Stage::control) return time_control_on_all(candidate, policy);
    return wait_for(start_on(primary(), candidate, policy), checkpoint_);
  }

  GpuLoad gpu_load() override {
    for (GpuWorker& gpu : gpus_) wait_until_idle(gpu);
    std::vector<std::shared_future<GpuLoad>> loads;
    for (GpuWorker& gpu : gpus_) {
      if (gpu.is_usable()) loads.push_back(assign_or_pass_on(gpu, [](Bench& bench) { return bench.gpu_load(); }));
    }
    GpuLoad worst{.other_processes = 0};
    for (const std::shared_future<GpuLoad>& each : loads) {
      const GpuLoad load = wait_for(each, checkpoint_);
      if (&each == &loads.front() || load.preempted_share > worst.preempted_share + 0.1) worst = load;
    }
    return worst;
  }

  void expect_counting(const std::vector<std::string>& extra) override {
    ask_primary([extra](Bench& bench) { bench.expect_counting(extra); });
  }
  std::optional<std::string> counters_error(const std::vector<std::string>& extra) override {
    return ask_primary([extra](Bench& bench) { return bench.counters_error(extra); });
  }
  std::vector<Metrics> count(const std::vector<Candidate>& candidates, const std::vector<std::string>& extra) override {
    return ask_primary([candidates, extra](Bench& bench) { return bench.count(candidates, extra); });
  }

  std::vector<std::string> take_warnings() override {
    const std::scoped_lock lock(losses_mutex_);
    return std::exchange(losses_, {});
  }

  std::size_t gpu_count() const override { return gpus_.size(); }
  // With none that is usable, the primary one tries, and fails if it is lost.
  bool can_start() const override {
    return std::ranges::any_of(gpus_, &GpuWorker::is_free) || std::ranges::none_of(gpus_, &GpuWorker::is_usable);
  }

  std::shared_future<Measurement> start(const Candidate& candidate, const SamplingPolicy& policy) override {
    const auto free = std::ranges::find_if(gpus_, &GpuWorker::is_free);
    return start_on(free != gpus_.end() ? *free : primary(), candidate, policy);
  }

 private:
  struct GpuWorker {
    GpuSlot slot;
    std::unique_ptr<Bench> bench;
    std::optional<std::string> error_text;
    std::atomic<bool> lags = false;  // behind the fastest, at the last control
    bool has_worked = false;         // since the control before
    std::atomic<bool> is_lost = false;
    std::mutex in_use;  // its own thread is not the only one: a lost GPU's passes its work on
    std::future<void> job;

    bool is_open() const { return bench != nullptr && !is_lost; }
    bool is_usable() const { return !error_text && !lags && !is_lost; }
    bool is_free() const { return is_usable() && job.wait_for(Seconds(0)) == std::future_status::ready; }
  };

  void wait_until_idle(const GpuWorker& gpu) const {
    while (gpu.job.valid() && gpu.job.wait_for(Seconds(0.02)) != std::future_status::ready) checkpoint_();
  }

  // On a thread of its own, once the member's earlier job is done.
  template <class Work>
  std::shared_future<std::invoke_result_t<Work>> assign(GpuWorker& gpu, Work work) {
    wait_until_idle(gpu);
    std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
    auto outcome = task.get_future().share();
    gpu.job = std::async(std::launch::async, std::move(task));
    return outcome;
  }

  // `work` takes a GPU's bench. If that GPU turns out to be lost, another one does the work.
  template <class Work>
  std::shared_future<std::invoke_result_t<Work, Bench&>> assign_or_pass_on(GpuWorker& first, Work work) {
    return assign(first, [this, &first, work = std::move(work)] {
      std::vector<GpuWorker*> tried{&first};
      while (true) {
        try {
          const std::scoped_lock lock(tried.back()->in_use);
          return work(*tried.back()->bench);
        } catch (const BenchLost& lost) {
          GpuWorker* const other = substitute_for(tried);
          if (other == nullptr) throw;
          // In the audit, it may be the reference that fails on some data. The next `prepare` tells.
          if (setup_.audit_check.empty() || lost.cause() == Cause::no_gpu) retire(*tried.back(), lost);
          tried.push_back(other);
        }
      }
    });
  }

  // One that lags comes last, since nothing would put its timing in doubt.
  GpuWorker* substitute_for(const std::vector<GpuWorker*>& tried) {
    GpuWorker* found = nullptr;
    for (GpuWorker& gpu : gpus_) {
      if (!gpu.is_open() || gpu.error_text || std::ranges::count(tried, &gpu) > 0) continue;
      if (found == nullptr || found->lags) found = &gpu;
    }
    return found;
  }

  void retire(GpuWorker& gpu, const BenchLost& lost) {
    const std::scoped_lock lock(losses_mutex_);
    if (gpu.is_lost.exchange(true)) return;
    losses_.push_back(fmt::format("GPU {} of rank {} was lost, and the others went on: {}", gpu.slot.index,
                                  gpu.slot.host.rank, lost.what()));
  }

  std::shared_future<Measurement> start_on(GpuWorker& gpu, const Candidate& candidate, const SamplingPolicy& policy) {
    if (policy.stage != Stage::control) {
      for (GpuWorker& each : gpus_) each.has_worked &= !is_after_control_;
      gpu.has_worked = true;
    }
    is_after_control_ = policy.stage == Stage::control;
    return assign_or_pass_on(gpu,
                             [this, candidate, policy](Bench& bench) { return measure_on(bench, candidate, policy); });
  }

  // A crash or a hang is the candidate's fault only if the reference still runs afterwards.
  Measurement measure_on(Bench& bench, const Candidate& candidate, const SamplingPolicy& policy) const {
    const auto has_lost_the_worker = [](const Measurement& measurement) {
      return measurement.status == Status::crashed || measurement.status == Status::timed_out;
    };
    Measurement measurement = bench.measure(candidate, policy);
    if (!has_lost_the_worker(measurement)) return measurement;
    const Measurement control =
        bench.measure(setup_.reference, {.stage = Stage::control, .timeout_s = setup_.timeout_s});
    if (has_lost_the_worker(control)) throw BenchLost(Cause::failed, "the reference no longer runs: " + control.detail);
    return measurement;
  }

  GpuWorker& primary() {
    const auto fit = std::ranges::find_if(gpus_, &GpuWorker::is_usable);
    if (fit != gpus_.end()) return *fit;
    const auto open = std::ranges::max_element(
        gpus_, {}, [](const GpuWorker& gpu) { return std::pair(gpu.is_open(), !gpu.error_text); });
    if (!open->is_open()) throw BenchLost(Cause::failed, "every GPU was lost");
    return *open;
  }

  template <class Question>
  std::invoke_result_t<Question, Bench&> ask_primary(const Question& question) {
    for (GpuWorker& gpu : gpus_) wait_until_idle(gpu);
    return wait_for(assign_or_pass_on(primary(), question), checkpoint_);
  }

  // Times the control on every GPU, and rests those that lag. It gives the slowest of those that have been at work, so
  // that what they timed comes into doubt.
  Measurement time_control_on_all(const Candidate& candidate, const SamplingPolicy& policy) {
    std::vector<std::pair<GpuWorker*, std::shared_future<Measurement>>> controls;
    for (GpuWorker& gpu : gpus_) {
      if (!gpu.error_text && !gpu.is_lost) controls.emplace_back(&gpu, start_on(gpu, candidate, policy));
    }
    if (controls.empty()) controls.emplace_back(&primary(), start_on(primary(), candidate, policy));
    const auto timing = [this](const auto& control) {
      return timing_of(wait_for(control.second, checkpoint_).samples_us);
    };
    const auto time_us = [&](const auto& control) { return timing(control).time_us; };
    const Timing fastest = timing(*std::ranges::min_element(controls, {}, time_us));
    for (const auto& control : controls) control.first->lags = drift_between(fastest, time_us(control)) > 0;
    return std::ranges::max_element(
               controls, {}, [&](const auto& control) { return control.first->has_worked ? time_us(control) : 0; })
        ->second.get();
  }

  static std::optional<std::string> error_of(const std::function<void()>& action) {
    try {
      action();
      return std::nullopt;
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      return error.what();
    }
  }

  Checkpoint checkpoint_;
  std::atomic<bool> is_stopping_ = false;
  Gpu gpu_;
  Setup setup_;
  std::mutex losses_mutex_;
  std::vector<std::string> losses_;
  bool is_after_control_ = false;
  std::vector<GpuWorker> gpus_;
};

}  // namespace

std::unique_ptr<Bench> make_multi_gpu_bench(const Command& worker, const std::vector<GpuSlot>& slots,
                                            Checkpoint checkpoint) {
  return std::make_unique<MultiGpuBench>(worker, slots, std::move(checkpoint));
}

}  // namespace lt
