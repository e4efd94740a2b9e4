#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "tuner/measure/bench.hpp"
#include "tuner/workers/gpu_slots.hpp"

// A bench in a process of its own, so that no candidate can end a run.
namespace lt {

// Is told the GPU's likely architecture while the driver is still starting, if that is known.
using OnLikelyArch = std::function<void(int arch)>;

// The coordinator's side. `worker` starts a process that runs `serve_bench`, and is started again after a crash or a
// hang. Fails with Cause::no_gpu where that process finds no usable GPU.
std::unique_ptr<Bench> make_worker_bench(Command worker, const GpuSlot& slot, Checkpoint checkpoint,
                                         OnLikelyArch on_likely_arch = {});

using BenchMaker = std::function<std::unique_ptr<Bench>(int device_index, Deadline deadline)>;

// The worker's side: answers requests until the coordinator leaves.
void serve_bench(Channel& channel, const BenchMaker& make_bench,
                 const std::function<std::optional<int>()>& likely_arch);

// GPUs of one model as one bench, each with a worker. All take what is `start`ed. The first that keeps speed does the
// rest, so that the times in a final round compare.
std::unique_ptr<Bench> make_multi_gpu_bench(const Command& worker, const std::vector<GpuSlot>& slots,
                                            Checkpoint checkpoint);

}  // namespace lt
