#pragma once

#include "tuner/plugin/swap/swapper.hpp"

namespace lt::plugin {

using LaunchFunction = std::function<CUresult(const cuda::LaunchCall&)>;

// For the first launches of a swap and ever fewer later ones, runs both codes on the same data, and counts whether they
// leave the same bits in all the allocations that the arguments point into. True if it did. The memory is then as the
// program's own code leaves it, or with `restores`, as it was.
bool check_output(Swapper& swapper, const LoadedSwap& loaded, const cuda::LaunchCall& call,
                  const LaunchFunction& launch, bool restores);

}  // namespace lt::plugin
