#pragma once

#include "tuner/model/candidate.hpp"
#include "tuner/model/problem.hpp"
#include "tuner/model/signature.hpp"

namespace lt {

// The spec's arguments and constants at one config, as the kernel's real types. Refuses those that do not fit them.
Arguments arguments_of(const Problem& problem, const Config& config, const Launch& launch, const Signature& signature);

}  // namespace lt
