#pragma once

#include "tuner/model/spec/candidate.hpp"
#include "tuner/model/spec/problem.hpp"
#include "tuner/model/spec/signature.hpp"

namespace lt {

// The spec's arguments and constants at one config, as the kernel's real types. Refuses those that do not fit them.
Arguments arguments_of(const Problem& problem, const Config& config, const Launch& launch, const Signature& signature);

// Such as a functor. It takes up a byte, and needs no value.
bool is_empty_struct(const Type& type);

}  // namespace lt
