#include "tuner/measure/local_bench.hpp"

#include <algorithm>
#include <future>

#include "drivers/toolkit.hpp"
#include "tuner/measure/counters.hpp"
#include "tuner/measure/devices.hpp"
#include "tuner/measure/loaded_kernel.hpp"
#include "tuner/measure/stopwatch.hpp"

namespace lt {
namespace {

// For all that is not a launch of the user's kernel: allocating, reading files, profiling.
constexpr double housekeeping_s = 300;

// A first launch pays for cold instruction caches and page tables, which only a long kernel hides.
constexpr double long_kernel_us = 5000;

// Creating a context takes most of a second, so it starts while the coordinator compiles.
std::future<std::shared_ptr<CUctx_st>> retain_early(CUdevice device) {
  return std::async(std::launch::async, [device]() -> std::shared_ptr<CUctx_st> {
    CUcontext context = nullptr;
    if (cuda::api().context_retain(&context, device) != CUDA_SUCCESS) return nullptr;
    return {context, [device](CUcontext) { cuda::api().context_release(device); }};
  });
}

class LocalBench : public Bench {
 public:
  LocalBench(int index, Deadline deadline)
      : handle_(cuda::device_at(index)),
        device_(query_device(index)),
        deadline_(std::move(deadline)),
        early_(retain_early(handle_)) {}

  Gpu gpu() override {
    return {.device = device_,
            .driver_version = version_text(cuda::api().driver_version),
            .driver_build = build_of_library(reinterpret_cast<const void*>(cuda::api().launch))};
  }

  Reference prepare(const Setup& setup) override {
    if (counters_opened_.valid()) counters_opened_.wait();  // that uses the GPU, so nothing is timed meanwhile
    if (!stopwatch_) {
      context_.emplace(handle_);
      harness_.emplace(setup.harness_cubin, device_);
      stopwatch_.emplace(*harness_, device_);
    }
    l2_ = setup.l2;
    timeout_s_ = setup.timeout_s;
    workspace_.emplace(*harness_);
    Reference reference;
    reference.measurement = surviving([&] {
      const LoadedKernel kernel = load(setup.reference);
      sample(kernel, 1);
      if (auto fault = workspace_->learn(setup.reference.arguments, setup.tolerance, reference.warnings))
        return Measurement{Status::wrong, *fault};
      std::vector<double> samples_us = sample(kernel, 1);
      if (auto fault = workspace_->confirm()) return Measurement{Status::wrong, *fault};
      workspace_->rule_out_idleness(reference.warnings);
      return Measurement{.samples_us = std::move(samples_us)};
    });
    return reference;
  }

  Measurement measure(const Candidate& candidate, const Effort& effort) override {
    timeout_s_ = effort.timeout_s;
    try {
      return surviving([&] { return verify_and_time(load(candidate), effort); });
    } catch (const Error& error) {
      if (error.cause() != Cause::bad_input) throw;
      return {Status::skipped, error.what()};
    }
  }

  void expect_counting(const std::vector<std::string>& extra) override {
    if (counters_opened_.valid()) return;
    counters_opened_ = std::async(std::launch::async, [this, extra]() -> std::optional<std::string> {
      early_.wait();
      try {
        counters_.open(cuda::Context(handle_), extra);
        return std::nullopt;
      } catch (const Error& error) {
        return error.what();
      }
    });
  }

  std::optional<std::string> obstacle_to_counting(const std::vector<std::string>& extra) override {
    // Another profiler may have held the counters at the start, and let go since.
    if (counters_opened_.valid() && counters_opened_.get()) counters_opened_ = {};
    expect_counting(extra);
    return counters_opened_.get();
  }

  std::vector<Metrics> count(const std::vector<Candidate>& candidates, const std::vector<std::string>& extra) override {
    std::vector<std::shared_ptr<const cuda::Module>> modules(candidates.size());
    std::ranges::transform(candidates, modules.begin(), load_module);
    const std::shared_ptr<void> profiling(nullptr, [this](void*) { counters_.rest(); });
    std::vector<Metrics> counted;
    try {
      for (const Candidate& candidate : candidates)
        counted.push_back(count_one(candidate, load(candidate, modules[counted.size()]), extra));
    } catch (const Error&) {
      if (counted.empty()) throw;
    }
    return counted;
  }

 private:
  Metrics count_one(const Candidate& candidate, const LoadedKernel& kernel, const std::vector<std::string>& extra) {
    const auto prepare = [&] {
      deadline_(housekeeping_s + timeout_s_);
      reset(kernel);
      harness_->stream().synchronize();
    };
    const auto launch = [&] {
      kernel.launch();
      harness_->stream().synchronize();
    };
    return counters_.read(*context_, candidate, extra, prepare, launch);
  }

  // An error that outlasts its call is a fault on the GPU.
  static Measurement surviving(const std::function<Measurement()>& work) {
    try {
      return work();
    } catch (const cuda::DriverError& error) {
      const CUresult lasting = cuda::api().context_synchronize();
      if (lasting != CUDA_SUCCESS) return {Status::crashed, cuda::describe(lasting)};
      return {Status::launch_failed, error.what()};
    }
  }

  LoadedKernel load(const Candidate& candidate, const std::shared_ptr<const cuda::Module>& module = nullptr) {
    workspace_->arrange(candidate.arguments.buffers);
    return {candidate, module ? module : load_module(candidate), *workspace_, harness_->stream()};
  }

  void reset(const LoadedKernel& kernel) {
    workspace_->restore_outputs();
    kernel.restore_variables();
    if (l2_ == L2::cold) stopwatch_->evict_l2();
  }

  std::vector<double> sample(const LoadedKernel& kernel, std::size_t count) {
    // Verifying pushes the kernel's data out of L2, and one more launch brings it back.
    const std::size_t unused = l2_ == L2::warm && count > 1 ? 1 : 0;
    const auto prepare = [&] { reset(kernel); };
    const auto launch = [&] { kernel.launch(); };
    deadline_(timeout_s_ * static_cast<double>(count + unused));
    std::vector<double> samples_us = stopwatch_->time_us(count + unused, prepare, launch);
    deadline_(housekeeping_s);
    kernel.collect_variables();
    samples_us.erase(samples_us.begin(), samples_us.begin() + static_cast<std::ptrdiff_t>(unused));
    return samples_us;
  }

  // The samples that a candidate is worth after its first launch, which took `first_us`.
  std::vector<double> more_samples(const LoadedKernel& kernel, double first_us, const Effort& effort) {
    if (effort.stage == Stage::ragged) return {};
    if (effort.stage == Stage::final || effort.stage == Stage::control) {
      return first_us > long_kernel_us ? std::vector<double>() : sample(kernel, effort.stage == Stage::final ? 3 : 5);
    }
    if (first_us > 1.5 * effort.best_us + 100) return {};

    std::vector<double> samples_us = sample(kernel, first_us > long_kernel_us ? 2 : 3);
    const double time_us = timing_of(samples_us).time_us;
    const auto affordable = static_cast<std::size_t>(std::min(2000 / time_us, 8.0));
    if (time_us <= 1.1 * effort.best_us && affordable >= 2)
      std::ranges::copy(sample(kernel, affordable), std::back_inserter(samples_us));
    return samples_us;
  }

  Measurement verify_and_time(const LoadedKernel& kernel, const Effort& effort) {
    Measurement measurement{.samples_us = sample(kernel, 1), .driver_blocks_per_sm = kernel.driver_blocks_per_sm()};
    std::optional<Mismatch> mismatch = workspace_->verify();
    if (!mismatch) {
      if (std::vector<double> more = more_samples(kernel, measurement.samples_us.front(), effort); !more.empty()) {
        measurement.samples_us = std::move(more);
        mismatch = workspace_->verify();  // a race may show only now and then
      }
    }
    if (mismatch) return {Status::wrong, mismatch->detail, {}, mismatch->symptom, measurement.driver_blocks_per_sm};
    if (effort.stage == Stage::final) measurement.samples_us = {timing_of(measurement.samples_us).time_us};
    return measurement;
  }

  CUdevice handle_;
  Device device_;
  Deadline deadline_;
  std::future<std::shared_ptr<CUctx_st>> early_;
  L2 l2_ = L2::cold;
  double timeout_s_ = 0;
  std::optional<cuda::Context> context_;
  std::optional<Harness> harness_;
  std::optional<Stopwatch> stopwatch_;
  std::optional<Workspace> workspace_;
  Counters counters_;
  std::shared_future<std::optional<std::string>> counters_opened_;  // gives the obstacle
};

}  // namespace

std::unique_ptr<Bench> make_local_bench(int device_index, Deadline deadline) {
  return std::make_unique<LocalBench>(device_index, std::move(deadline));
}

}  // namespace lt
