#pragma once

#include <cupti.h>
#include <utility>
#include <vector>

#include "drivers/cuda/live/cupti_trace.hpp"

namespace lt::cuda {

// The calls that load code, launch kernels and run graphs.
std::vector<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> hooked_calls();
std::vector<CUpti_CallbackId> hooked_copies();

// Tells the observer what one of those means.
void on_hook(Observer& observer, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

}  // namespace lt::cuda
