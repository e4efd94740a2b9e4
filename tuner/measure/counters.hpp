#pragma once

#include <span>
#include <string>
#include <vector>

#include "tuner/model/trial.hpp"

namespace lt {

// The CUPTI metrics to collect: ours, then the `extra` ones.
std::vector<std::string> counter_names(const std::vector<std::string>& extra);

// From the values of `counter_names(extra)`. A metric that has no meaning for the kernel is left out.
Metrics metrics_of(std::span<const double> values, const std::vector<std::string>& extra);

}  // namespace lt
