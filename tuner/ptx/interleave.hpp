#pragma once

#include "tuner/ptx/strides.hpp"

namespace lt::ptx {

// The branches that two copies may take differently, where they differ in the names for which `differs` holds.
std::vector<BranchRegion> regions_that_part_copies(const Flow& kernel, const std::function<bool(const Name&)>& differs);

std::optional<std::string> interleave_error(const KernelFlows& flows);

// Makes each thread run the kernel `copies` times, each with registers and local memory of its own. No barrier or warp
// operation may lie in a region that parts the copies.
void interleave(const Module& module, Function& kernel, int copies);

}  // namespace lt::ptx
