#pragma once

#include <string>
#include <vector>

#include "tuner/compile/kernel_analysis.hpp"

namespace lt {

// The rewrites to try first on a launch, of the kinds that are `allowed`.
std::vector<Rewrites> first_rewrites(const Spec& spec, const KernelAnalysis& analysis, const Launch& launch,
                                     const std::vector<std::string>& allowed);

// The same with a block or a coarsening of half or twice the size.
std::vector<Rewrites> neighbours_of(const Rewrites& rewrites);

Rewrites without(Rewrites rewrites, const std::string& name);
Rewrites without_specialising(Rewrites rewrites, const std::string& name);

}  // namespace lt
