#pragma once

#include <functional>
#include <memory>

#include "tuner/measure/bench.hpp"

namespace lt {

// Says that the next step may take so many seconds. Only another process can end a kernel that hangs.
using Deadline = std::function<void(double seconds)>;

// Measures in this process. After a candidate crashes, the process can no longer use the GPU.
std::unique_ptr<Bench> make_local_bench(int device_index, Deadline deadline);

}  // namespace lt
