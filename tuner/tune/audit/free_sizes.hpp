#pragma once

#include <string>
#include <vector>

#include "tuner/tune/audit/auditor.hpp"

namespace lt {

// Those of `names`, doubled in turn until the winner's launch fills the GPU. None where it does already, or never
// would.
Bindings sizes_that_fill_gpu(const ProblemSpace& space, const CaseRunner& runner, const Trial& winner,
                             const std::vector<std::string>& names);

// Those of `names`, halved in turn until the data is small.
Bindings small_sizes(const ProblemSpace& space, const CaseRunner& runner, const Config& winner,
                     const std::vector<std::string>& names);

// Varies each of `names` by itself, and gives those with which the winner stays correct.
std::vector<std::string> find_free_sizes(const ProblemSpace& space, Auditor& auditor, Checks& checks,
                                         const std::vector<std::string>& names, const Disturbance& disturbance,
                                         const Listener& listener);

}  // namespace lt
