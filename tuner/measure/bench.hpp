#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "drivers/system/checkpoint.hpp"
#include "tuner/measure/timing/sampling.hpp"
#include "tuner/model/result/journal.hpp"
#include "tuner/model/spec/candidate.hpp"

namespace lt {

struct Gpu {
  Device device;
  std::string driver_version;
  Measured measured = Measured::gpu;
  std::string driver_build;  // tells apart the releases of one version
  bool admits_several_processes = false;
};

struct Setup {
  Bindings sizes;  // those being tuned, also while a nearby size is tried
  std::string fingerprint;
  Candidate reference;
  Tolerance tolerance;
  L2 l2 = L2::cold;
  double timeout_s = 0;
  std::string harness_cubin;  // the kernels that fill and verify; a replay needs none
  std::string audit_check;    // the name of the one that this reference is for, if any
};

// How the reference ran. Unless it is ok, nothing can be measured.
struct Reference {
  Measurement measurement;
  std::vector<std::string> warnings;
  std::vector<OutputSummary> outputs;
  bool disagrees_with_itself = false;
};

// What else is at work on a GPU.
struct GpuLoad {
  double preempted_share = 0;          // of the time
  std::optional<int> other_processes;  // that have a context on it, where NVML says
};

// Nothing can be measured any more, and the last candidates that seemed to crash or hang may not be to blame.
class BenchLost : public Error {
 public:
  using Error::Error;
};
// After so many of those in a row, a bench checks that it still works.
constexpr int suspicious_losses = 5;

// Where candidates become measurements: on a GPU in this process, on one in a worker, or in a journal.
class Bench {
 public:
  virtual ~Bench() = default;

  virtual Gpu gpu() = 0;

  // Until the GPU's context has been made.
  virtual void wait_for_context() {}
  // Gets ready, in the background, to recover from a candidate's crash.
  virtual void expect_crashes() {}

  // Runs the reference, whose output every candidate must match from now on.
  virtual Reference prepare(const Setup& setup) = 0;

  // Verifies, then times. In the final round it gives one sample, and for energy one with its power; in the audit its
  // time means nothing.
  virtual Measurement measure(const Candidate& candidate, const SamplingPolicy& policy) = 0;

  // In a replay: the turns that the config had in its last final round, if it was in one.
  virtual std::optional<std::size_t> recorded_turns(const Config& /*config*/) const { return std::nullopt; }

  virtual GpuLoad gpu_load() { return {.other_processes = 0}; }

  // A bench of several GPUs measures several candidates at once. Any other has finished by the time `start` returns.
  virtual std::size_t gpu_count() const { return 1; }
  // Whether this config costs it less to measure next than others do.
  virtual bool prefers(const Config& /*config*/) const { return false; }
  // Of GPUs that were lost while the others went on.
  virtual std::vector<std::string> take_warnings() { return {}; }
  virtual bool can_start() const { return true; }
  virtual std::shared_future<Measurement> start(const Candidate& candidate, const SamplingPolicy& policy) {
    return ready_future(measure(candidate, policy));
  }

  // Hardware counters, with the `extra` ones under their CUPTI names. Getting ready for them takes a while, which
  // `expect_counting` lets pass in the background. An error comes with its remedy.
  virtual void expect_counting(const std::vector<std::string>& /*extra*/) {}
  virtual std::optional<std::string> counters_error(const std::vector<std::string>& /*extra*/) { return {}; }
  // Of the first candidate, or it fails; and of as many of the next as it can, which together cost less.
  virtual std::vector<Metrics> count(const std::vector<Candidate>& candidates,
                                     const std::vector<std::string>& extra) = 0;
};

// Answers from a journal, on the device of its newest run. A config that was not recorded is skipped.
// `file` names the journal in messages.
std::unique_ptr<Bench> make_replay_bench(Journal journal, std::string file);

// Says that the next step may take so many seconds. Only another process can end a kernel that hangs.
using Deadline = std::function<void(double seconds)>;

// Measures in this process. After a candidate crashes, the process can no longer use the GPU. With no `deadline` this
// is no worker but the user's program, as for a GPU that admits only one process: a crash ends the run, and nothing
// ends a hang.
std::unique_ptr<Bench> make_local_bench(int device_index, Deadline deadline = {});

}  // namespace lt
