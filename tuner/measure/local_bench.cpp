#include "tuner/measure/bench.hpp"

#include <algorithm>
#include <future>
#include <map>

#include "drivers/cuda/nvml.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/process.hpp"
#include "tuner/formats/common_fields.hpp"
#include "tuner/measure/counters/counters.hpp"
#include "tuner/measure/devices.hpp"
#include "tuner/measure/energy/energy_meter.hpp"
#include "tuner/measure/loaded_kernel.hpp"
#include "tuner/measure/timing/event_timer.hpp"

namespace lt {
namespace {

// For all that is not a launch of the user's kernel: allocating, reading files, profiling.
constexpr double housekeeping_s = 300;

// Creating a context takes most of a second, so it starts while the coordinator compiles.
std::future<std::shared_ptr<CUctx_st>> retain_early(CUdevice device) {
  return std::async(std::launch::async, [device]() -> std::shared_ptr<CUctx_st> {
    CUcontext context = nullptr;
    if (cuda::api().context_retain(&context, device) != CUDA_SUCCESS) return nullptr;
    return {context, [device](CUcontext) { cuda::api().context_release(device); }};
  });
}

// Under MPS, a fault in one process spoils the contexts of the others. A driver before 12.3 does not say.
bool keeps_processes_apart(CUdevice device) {
  int is_mps = 0;
  cuda::api().device_attribute(&is_mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device);
  return is_mps == 0 && cuda::attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_DEFAULT;
}

class LocalBench : public Bench {
 public:
  LocalBench(int index, Deadline deadline)
      : handle_(cuda::device_at(index)),
        device_(query_device(index)),
        is_worker_(deadline != nullptr),
        deadline_(is_worker_ ? std::move(deadline) : [](double) {}),
        early_(retain_early(handle_)) {}

  Gpu gpu() override {
    return {.device = device_,
            .driver_version = version_text(cuda::api().driver_version),
            .driver_build = build_of_library(reinterpret_cast<const void*>(cuda::api().launch)),
            .admits_several_processes = keeps_processes_apart(handle_)};
  }

  void wait_for_context() override {
    if (!early_.get()) fail(Cause::failed, "cannot make a context");
  }

  Reference prepare(const Setup& setup) override {
    if (counters_opened_.valid()) counters_opened_.wait();  // that uses the GPU, so nothing is timed meanwhile
    if (!timer_) {
      if (!context_) context_.emplace(handle_);
      // Keeps the harness's own memory away from the addresses that buffers ask for.
      const FixedMemory kept_free(setup.reference.arguments.buffers);
      harness_.emplace(setup.harness_cubin, device_);
      timer_.emplace(*harness_, device_);
    }
    setup_ = setup;
    restoring_.clear();
    l2_ = setup.l2;
    timeout_s_ = setup.timeout_s;
    buffers_.emplace(*harness_);
    Reference reference;
    reference.measurement = catching_faults(setup.reference.config, [&] {
      const LoadedKernel kernel = load(setup.reference);
      sample(kernel, 1);
      if (auto fault = buffers_->record_reference(setup.reference.arguments, setup.tolerance, reference.warnings))
        return Measurement{Status::wrong, *fault};
      std::vector<double> samples_us = sample(kernel, 1).times_us;
      if (auto fault = buffers_->check_reference_repeats()) {
        reference.disagrees_with_itself = true;
        return Measurement{Status::wrong, *fault};
      }
      reference.outputs = buffers_->summaries();
      buffers_->require_outputs_to_change(reference.warnings);
      return Measurement{.samples_us = std::move(samples_us)};
    });
    return reference;
  }

  Measurement measure(const Candidate& candidate, const SamplingPolicy& policy) override {
    timeout_s_ = policy.timeout_s;
    try {
      return catching_faults(candidate.config, [&] {
        Measurement measurement = is_of_energy(policy.stage) ? verify_and_read_energy(candidate, policy)
                                  : policy.audit_check.empty() || !policy.verifies
                                      ? verify_and_time(load(candidate), policy)
                                      : verify_disturbed(candidate, policy.disturbance);
        if (measurement.status == Status::wrong && buffers_->has_damaged_copies()) prepare(Setup(setup_));
        return measurement;
      });
    } catch (const Error& error) {
      if (error.cause() != Cause::bad_input) throw;
      return {Status::skipped, error.what()};
    }
  }

  GpuLoad gpu_load() override {
    const std::optional<int> processes = nvml_process_count(cuda::uuid_of(handle_));
    return {harness_->preempted_share(), processes ? std::optional(std::max(*processes - 1, 0)) : std::nullopt};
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

  std::optional<std::string> counters_error(const std::vector<std::string>& extra) override {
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
    return counters_.read(
        *context_, candidate, extra, prepare, [&] { kernel.launch(); }, [&] { harness_->stream().synchronize(); });
  }

  // An error that outlasts its call is a fault on the GPU.
  Measurement catching_faults(const Config& config, const std::function<Measurement()>& work) const {
    try {
      return work();
    } catch (const cuda::DriverError& error) {
      const CUresult lasting = cuda::api().context_synchronize();
      if (lasting != CUDA_SUCCESS && !is_worker_) {
        fail(Cause::failed,
             "{} crashed, and this process can no longer use the GPU: {}. Rule it out with launch.where, or tune in a "
             "worker",
             to_string(config), cuda::describe(lasting));
      }
      if (lasting != CUDA_SUCCESS) return {Status::crashed, cuda::describe(lasting)};
      return {.status = Status::launch_failed,
              .detail = error.what(),
              .is_transient = error.code() == CUDA_ERROR_OUT_OF_MEMORY};
    }
  }

  LoadedKernel load(const Candidate& candidate, const std::shared_ptr<const cuda::Module>& module = nullptr) {
    buffers_->allocate(candidate.arguments.buffers, candidate.randomness);
    return {candidate, module ? module : load_module(candidate), *buffers_, harness_->stream()};
  }

  void reset(const LoadedKernel& kernel) {
    buffers_->restore_outputs();
    kernel.restore_variables();
    if (l2_ == L2::cold) timer_->evict_l2();
  }

  Samples sample(const LoadedKernel& kernel, std::size_t count) {
    // Verifying pushes the kernel's data out of L2, and one more launch brings it back.
    const std::size_t unused = l2_ == L2::warm && count > 1 ? 1 : 0;
    const auto prepare = [&] { reset(kernel); };
    const auto launch = [&] { kernel.launch(); };
    deadline_(timeout_s_ * static_cast<double>(count + unused));
    Samples samples = timer_->time(count + unused, prepare, launch);
    deadline_(housekeeping_s);
    kernel.collect_variables();
    samples.times_us.erase(samples.times_us.begin(), samples.times_us.begin() + static_cast<std::ptrdiff_t>(unused));
    return samples;
  }

  Measurement verify_and_time(const LoadedKernel& kernel, const SamplingPolicy& policy) {
    Samples samples = sample(kernel, 1);
    Measurement measurement = buffers_->verify();
    if (measurement.status == Status::ok || !policy.verifies) {
      Samples more = sample_after_first(samples.times_us.front(), policy,
                                        [&](std::size_t count) { return sample(kernel, count); });
      if (!more.times_us.empty()) {
        samples = std::move(more);
        measurement = buffers_->verify();  // a race may show only now and then
      }
    }
    if (!policy.verifies) measurement = {};
    measurement.driver_blocks_per_sm = kernel.driver_blocks_per_sm();
    if (measurement.status != Status::ok) return measurement;
    measurement.samples_us =
        policy.stage == Stage::final ? std::vector{timing_of(samples.times_us).time_us} : samples.times_us;
    measurement.is_ungated = !samples.is_gated;
    return measurement;
  }

  // The launches follow each other with no pause, and L2 keeps what it can. A kernel that reads its own output needs
  // that restored before each launch, as any does its module's variables, so what restoring alone takes is subtracted.
  Measurement verify_and_read_energy(const Candidate& candidate, const SamplingPolicy& policy) {
    const LoadedKernel kernel = load(candidate);
    const double launch_us = sample(kernel, 1).times_us.front();
    if (Measurement first = buffers_->verify(); first.status != Status::ok) return first;
    const double least_s = policy.stage == Stage::energy ? 0.18 : 0.28;
    deadline_(3 * timeout_s_ + 10);
    // Two arguments may point into one buffer, which the PTX does not show.
    const auto gives_same_output_again = [&] {
      kernel.restore_variables();
      kernel.launch();
      kernel.collect_variables();
      return buffers_->verify().status == Status::ok;
    };
    const bool repeats = !policy.may_read_its_output && gives_same_output_again();
    const auto restore = [&] {
      if (!repeats) buffers_->restore_outputs();
      kernel.restore_variables();
    };
    std::vector<std::size_t> restored = kernel.restored_bytes();
    if (!repeats) std::ranges::transform(candidate.arguments.buffers, std::back_inserter(restored), &Buffer::bytes);
    if (!restoring_.contains(restored))
      restoring_[restored] = restored.empty() ? PowerWindow() : meter_.measure(harness_->stream(), restore, 1);
    const auto launch = [&] {
      restore();
      kernel.launch();
    };
    const PowerWindow window = meter_.measure(harness_->stream(), launch, std::max(least_s, launch_us / 1e6));
    deadline_(housekeeping_s);
    const PowerWindow& extra = restoring_[restored];
    const double time_us = window.each_us - extra.each_us;
    const double energy_uj = window.energy_uj() - extra.energy_uj();
    if (time_us < 0.2 * window.each_us || energy_uj <= 0)
      return {Status::skipped,
              "restoring the kernel's outputs between launches takes far more energy than the kernel does"};
    return {.samples_us = {rounded(time_us)}, .power_w = {rounded(energy_uj / time_us)}};
  }

  // Nothing may run between the poison and the kernel: with another split, L1 would overwrite it.
  Measurement verify_disturbed(const Candidate& candidate, const Disturbance& disturbance) {
    const LoadedKernel kernel = load(candidate);
    Measurement measurement;
    for (int launch = 0; launch < std::max(disturbance.scheduling_launches, 1) && measurement.status == Status::ok;
         ++launch) {
      buffers_->restore_outputs();
      kernel.restore_variables();
      if (disturbance.shared_poison) harness_->poison_shared(*disturbance.shared_poison);
      if (disturbance.scheduling_launches > 0) {
        // Two kernels share an SM only under one split between L1 and shared memory.
        harness_->disturb_scheduling(launch, launch / 4 % 2 == 0 ? 100 : candidate.launch.carveout);
      }
      deadline_(timeout_s_);
      const Clock::time_point start = Clock::now();
      kernel.launch();
      harness_->stream().synchronize();
      const Seconds elapsed = Clock::now() - start;
      deadline_(housekeeping_s);
      kernel.collect_variables();
      measurement = buffers_->verify(/*with_sums=*/true);
      if (measurement.status == Status::ok) measurement.samples_us = {1e6 * elapsed.count()};
    }
    return measurement;
  }

  CUdevice handle_;
  Device device_;
  bool is_worker_;
  Deadline deadline_;
  std::shared_future<std::shared_ptr<CUctx_st>> early_;
  Setup setup_;
  L2 l2_ = L2::cold;
  double timeout_s_ = 0;
  std::optional<cuda::Context> context_;
  std::optional<Harness> harness_;
  std::optional<EventTimer> timer_;
  std::optional<BufferSet> buffers_;
  EnergyMeter meter_{cuda::uuid_of(handle_)};
  std::map<std::vector<std::size_t>, PowerWindow> restoring_;  // by the bytes of what is restored
  Counters counters_;
  std::shared_future<std::optional<std::string>> counters_opened_;  // gives the error
};

}  // namespace

std::unique_ptr<Bench> make_local_bench(int device_index, Deadline deadline) {
  return std::make_unique<LocalBench>(device_index, std::move(deadline));
}

}  // namespace lt
