#pragma once

#include <functional>
#include <memory>

#include "tuner/compile/compiler.hpp"
#include "tuner/measure/local_bench.hpp"
#include "tuner/measure/seats.hpp"

// A bench in a process of its own, so that no candidate can end a run.
namespace lt {

// The coordinator's side. `worker` starts a process that runs `serve_bench`, and is started again after a crash or a
// hang. Fails with Cause::no_gpu where that process finds no usable GPU.
std::unique_ptr<Bench> make_worker_bench(Command worker, const Seat& seat, CompilePool& pool, Checkpoint checkpoint);

// For a GPU that admits only one process. A crash ends the run, and nothing ends a hang.
std::unique_ptr<Bench> make_in_process_bench(int device_index, CompilePool& pool, Checkpoint checkpoint);

// The kernels that fill and verify, compiled beside the first candidates.
class HarnessCode {
 public:
  HarnessCode(const Gpu& gpu, CompilePool& pool, Checkpoint checkpoint);
  Setup added_to(Setup setup) const;

 private:
  Checkpoint checkpoint_;
  std::shared_future<CompileOutput> output_;
};

using BenchMaker = std::function<std::unique_ptr<Bench>(int device_index, Deadline deadline)>;

// The worker's side: answers requests until the coordinator leaves.
void serve_bench(Channel& channel, const BenchMaker& make_bench);

}  // namespace lt
