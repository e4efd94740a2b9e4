#pragma once

#include <memory>
#include <vector>

#include "tuner/measure/bench.hpp"
#include "tuner/workers/gpu_slots.hpp"

namespace lt {

// GPUs of one model as one bench, each with a worker. All take what is `start`ed. The first that keeps speed does the
// rest, so that the times in a final round compare.
std::unique_ptr<Bench> make_multi_gpu_bench(const Command& worker, const std::vector<GpuSlot>& slots,
                                            Checkpoint checkpoint);

}  // namespace lt
