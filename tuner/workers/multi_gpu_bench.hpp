#pragma once

#include <memory>
#include <vector>

#include "tuner/measure/bench.hpp"
#include "tuner/measure/seats.hpp"

namespace lt {

// GPUs of one model as one bench, each with a worker. All take what is `start`ed. The first that keeps pace does the
// rest, so that the times in a final round compare.
std::unique_ptr<Bench> make_crew(const Command& worker, const std::vector<Seat>& seats, CompilePool& pool,
                                 Checkpoint checkpoint);

}  // namespace lt
