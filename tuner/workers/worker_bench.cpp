#include "tuner/workers/worker_bench.hpp"

#include <algorithm>

#include "tuner/workers/messages.hpp"
#include "tuner/workers/spare_workers.hpp"

namespace lt {
namespace {

constexpr Seconds first_word_limit{300};
// What surrounds a launch, restoring its data say, must not count against it.
constexpr Seconds grace{0.25};

// The worker died, hung or spoke nonsense.
class WorkerLost : public Error {
 public:
  WorkerLost(Status status, const std::string& message, bool from_outside = false)
      : Error(Cause::failed, message), status_(status), from_outside_(from_outside) {}
  bool from_outside() const { return from_outside_; }
  Measurement measurement() const { return {status_, what()}; }

 private:
  Status status_;
  bool from_outside_;
};

class WorkerBench : public Bench {
 public:
  WorkerBench(Command worker, const GpuSlot& slot, Checkpoint checkpoint, OnLikelyArch on_likely_arch)
      : command_(std::move(worker)),
        slot_(slot),
        checkpoint_(std::move(checkpoint)),
        on_likely_arch_(std::move(on_likely_arch)),
        gpu_(open()) {
    on_likely_arch_ = nullptr;
  }

  Gpu gpu() override { return gpu_; }

  void expect_crashes() override {
    if (has_room_for_spares()) start_spares(1);
  }

  Reference prepare(const Setup& setup) override {
    setup_ = setup;
    setup_.reference = at_host(setup.reference);
    if (!has_room_for_spares()) spares_.end_all();
    return run_reference();
  }

  Measurement measure(const Candidate& candidate, const SamplingPolicy& policy) override {
    if (policy.stage == Stage::final || is_of_energy(policy.stage)) spares_.settle();
    Measurement measurement = attempt({at_host(candidate), policy});
    losses_ = worker_ ? 0 : losses_ + 1;
    if (losses_ == suspicious_losses) check_soundness();
    return measurement;
  }

  GpuLoad gpu_load() override {
    revive();
    spares_.settle();
    try {
      auto load = ask<GpuLoad>(LoadRequest{}, 0);
      if (load.other_processes) load.other_processes = std::max(*load.other_processes - spares_.count(), 0);
      return load;
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      return {};  // the verdict can do without
    }
  }

  void expect_counting(const std::vector<std::string>& extra) override {
    if (!worker_) return;
    opens_counters_ = true;
    ask<OptionalError>(CountersRequest{extra}, 0);
  }

  OptionalError counters_error(const std::vector<std::string>& extra) override {
    revive();
    return ask<OptionalError>(CountersRequest{extra, true}, 0);
  }

  std::vector<Metrics> count(const std::vector<Candidate>& candidates, const std::vector<std::string>& extra) override {
    CountRequest request{.extra = extra};
    for (const Candidate& candidate : std::span(candidates).first(counts_singly_ ? 1 : candidates.size()))
      request.candidates.push_back(at_host(candidate));
    revive();
    spares_.settle();  // the counters of DRAM and L2 would include their start
    try {
      return ask<std::vector<Metrics>>(request, setup_.timeout_s);
    } catch (const Error& error) {
      if (request.candidates.size() == 1 || error.cause() == Cause::interrupted) throw;
    }
    counts_singly_ = true;  // that shows which one is to blame, and takes less of the GPU's memory
    return count(candidates, extra);
  }

 private:
  Measurement attempt(const MeasureRequest& request, bool may_repeat = true) {
    revive();
    try {
      auto measurement = ask<Measurement>(request, request.policy.timeout_s);
      // A fault poisons every context in the process, so only a new process recovers.
      if (measurement.status == Status::crashed) drop_crashed_worker();
      return measurement;
    } catch (const WorkerLost& lost) {
      return lost.from_outside() && may_repeat ? attempt(request, false) : lost.measurement();
    }
  }

  // Many neighbours in a space may share a fault. The reference, which ran before, tells that from a GPU that fails.
  void check_soundness() {
    losses_ = 0;
    const Measurement again = attempt({setup_.reference, {.stage = Stage::control, .timeout_s = setup_.timeout_s}});
    if (worker_) return;
    throw BenchLost(Cause::failed, fmt::format("the worker or the GPU was lost {} times in a row, the last time while "
                                               "running the reference, which had worked before: {}",
                                               suspicious_losses + 1, again.detail));
  }

  Candidate at_host(Candidate candidate) const {
    for (Buffer& buffer : candidate.arguments.buffers) {
      for (std::string* file : {&buffer.file, &buffer.expected}) *file = slot_.host.path_of(*file);
    }
    return candidate;
  }

  // Each context takes some hundred megabytes, and a crashed worker holds its buffers until it has ended.
  bool has_room_for_spares() const {
    std::size_t bytes = std::size_t{1} << 29;
    for (const Buffer& buffer : setup_.reference.arguments.buffers) bytes += buffer.bytes();
    return gpu_.admits_several_processes && !spares_took_the_room_ && slot_.host.rank == 0 &&
           std::cmp_less(16 * bytes, gpu_.device.memory_bytes);
  }

  void start_spares(std::size_t count) {
    spares_.top_up(command_, slot_, count);
    has_started_spares_ = true;
  }

  // Once two configs have crashed, more are likely to.
  void drop_crashed_worker() {
    if (!has_room_for_spares()) return worker_.reset();
    spares_.end_in_background(std::move(worker_));
    start_spares(std::exchange(has_crashed_, true) ? 3 : 1);
  }

  Gpu open() {
    while ((worker_ = spares_.take())) {
      try {
        return await<Gpu>(first_word_limit.count());
      } catch (const WorkerLost&) {  // NOLINT(bugprone-empty-catch): it was ended while it waited, so another will do
      }
    }
    worker_ = slot_.host.start(command_);
    return ask<Gpu>(OpenRequest{.device_index = slot_.index, .wants_arch = on_likely_arch_ != nullptr},
                    first_word_limit.count());
  }

  // Another process may hold most of the GPU's memory, so that the spares leave too little for the data.
  Reference run_reference() {
    if (!has_started_spares_) return try_reference();
    try {
      if (Reference reference = try_reference(); !reference.measurement.is_transient) return reference;
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
    }
    worker_.reset();
    spares_.end_all();
    has_started_spares_ = false;
    spares_took_the_room_ = true;
    return try_reference();
  }

  Reference try_reference() {
    if (!worker_) open();
    try {
      auto reference = ask<Reference>(setup_, setup_.timeout_s);
      if (reference.measurement.status == Status::crashed) drop_crashed_worker();
      return reference;
    } catch (const WorkerLost& lost) {
      // CUPTI, which was starting beside it, may be what ended the worker.
      const bool may_be_blameless =
          std::exchange(opens_counters_, false) && lost.measurement().status == Status::crashed;
      return may_be_blameless ? try_reference() : Reference{lost.measurement()};
    }
  }

  void revive() {
    if (worker_) return;
    try {
      const Measurement again = run_reference().measurement;
      if (again.status != Status::ok) fail(Cause::failed, "the reference no longer runs: {}", again.detail);
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      worker_.reset();
      throw BenchLost(error.cause() == Cause::no_gpu ? Cause::no_gpu : Cause::failed,
                      fmt::format("the worker was lost, and a new one fails too: {}", error.what()));
    }
  }

  Reply receive(Seconds limit, double timeout_s) {
    constexpr Seconds poll_period{0.02};
    Timeout timeout(limit + grace, poll_period);
    while (!worker_->ready(poll_period)) {
      checkpoint_();
      if (timeout.has_expired())
        throw WorkerLost(Status::timed_out, fmt::format("did not finish within {:g} s", timeout_s));
    }
    const std::optional<std::string> message = worker_->receive();
    if (!message) {
      const std::string end = worker_->stop();
      throw WorkerLost(Status::crashed, "the worker ended with " + end, was_killed(end));
    }
    try {
      return wire::decode<Reply>(*message);
    } catch (const Error&) {
      throw WorkerLost(Status::crashed, "the worker sent a damaged message");
    }
  }

  template <class Answer>
  Answer ask(const Request& request, double timeout_s) {
    worker_->send(wire::encode(request));
    return await<Answer>(timeout_s);
  }

  // After any error the worker's state is unknown, so the next request gets a new one.
  template <class Answer>
  Answer await(double timeout_s) {
    try {
      Reply reply = receive(first_word_limit, first_word_limit.count());
      if (const auto* likely = std::get_if<LikelyArch>(&reply); likely != nullptr && on_likely_arch_) {
        on_likely_arch_(likely->arch);
        reply = receive(first_word_limit, first_word_limit.count());
      }
      while (const auto* heartbeat = std::get_if<Heartbeat>(&reply))
        reply = receive(Seconds(heartbeat->seconds), timeout_s);
      if (const auto* failure = std::get_if<Failure>(&reply)) throw Error(failure->cause, failure->message);
      if (!std::holds_alternative<Answer>(reply))
        throw WorkerLost(Status::crashed, "the worker answered another question");
      return std::get<Answer>(std::move(reply));
    } catch (const Error&) {
      worker_.reset();
      throw;
    }
  }

  Command command_;
  GpuSlot slot_;
  Checkpoint checkpoint_;
  OnLikelyArch on_likely_arch_;
  SpareWorkers spares_;
  std::unique_ptr<WorkerLink> worker_;
  Gpu gpu_;
  Setup setup_;
  int losses_ = 0;  // in a row
  bool counts_singly_ = false;
  bool opens_counters_ = false;
  bool has_crashed_ = false;
  bool has_started_spares_ = false;
  bool spares_took_the_room_ = false;
};

Reply answer(const Request& request, Bench& bench) {
  if (const auto* setup = std::get_if<Setup>(&request)) return bench.prepare(*setup);
  if (const auto* measure = std::get_if<MeasureRequest>(&request))
    return bench.measure(measure->candidate, measure->policy);
  if (const auto* count = std::get_if<CountRequest>(&request)) return bench.count(count->candidates, count->extra);
  if (const auto* counters = std::get_if<CountersRequest>(&request)) {
    bench.expect_counting(counters->extra);
    return counters->waits ? bench.counters_error(counters->extra) : OptionalError();
  }
  if (std::holds_alternative<LoadRequest>(request)) return bench.gpu_load();
  if (std::get<OpenRequest>(request).waits) bench.wait_for_context();
  return bench.gpu();
}

}  // namespace

std::unique_ptr<Bench> make_worker_bench(Command worker, const GpuSlot& slot, Checkpoint checkpoint,
                                         OnLikelyArch on_likely_arch) {
  return std::make_unique<WorkerBench>(std::move(worker), slot, std::move(checkpoint), std::move(on_likely_arch));
}

void serve_bench(Channel& channel, const BenchMaker& make_bench,
                 const std::function<std::optional<int>()>& likely_arch) {
  const auto send = [&](const Reply& reply) { channel.send(wire::encode(reply)); };
  std::unique_ptr<Bench> bench;
  while (const std::optional<std::string> message = channel.receive()) {
    try {
      const auto request = wire::decode<Request>(*message);
      if (!bench) {
        const auto& open = std::get<OpenRequest>(request);
        if (const std::optional<int> arch = open.wants_arch ? likely_arch() : std::nullopt) send(LikelyArch{*arch});
        bench = make_bench(open.device_index, [&](double seconds) { send(Heartbeat{seconds}); });
      }
      send(answer(request, *bench));
    } catch (const Error& error) {
      send(Failure{error.cause(), error.what()});
    } catch (const std::exception& error) {
      send(Failure{Cause::failed, error.what()});
    }
  }
}

}  // namespace lt
