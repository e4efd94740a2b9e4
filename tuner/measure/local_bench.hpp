#pragma once

#include <functional>
#include <memory>

#include "tuner/measure/bench.hpp"

namespace lt {

// Says that the next step may take so many seconds. Only another process can end a kernel that hangs.
using Deadline = std::function<void(double seconds)>;

// Measures in this process. After a candidate crashes, the process can no longer use the GPU. With no `deadline` this
// is no worker but the user's program, as for a GPU that admits only one process: a crash ends the run, and nothing
// ends a hang.
std::unique_ptr<Bench> make_local_bench(int device_index, Deadline deadline = {});

}  // namespace lt
