#pragma once

#include <optional>
#include <string>

#include "tuner/model/spec/spec.hpp"

namespace lt {

// Refuses a name in `measure.metrics` that the architecture lacks, with the nearest that it has. Needs no GPU.
// Gives the reason where CUPTI cannot be asked.
std::optional<std::string> check_metrics(const Spec& spec, int arch);

}  // namespace lt
