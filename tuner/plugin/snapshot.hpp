#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/plugin/messages/messages.hpp"

// Copies a launch out of a running program. Both steps refuse, by name, what cannot be captured.
namespace lt::plugin {

// Of the loaded modules, the one whose kernel is being launched.
std::string_view cubin_of(const std::string& symbol, const cuda::LaunchFacts& facts,
                          const std::vector<std::string_view>& cubins);

Snapshot take_inputs(const cuda::LiveLaunch& launch, const cuda::LaunchFacts& facts, std::string_view cubin,
                     const Path& folder, std::uint64_t max_bytes);
void take_outputs(const cuda::LiveLaunch& launch, Snapshot& snapshot, const Path& folder, std::uint64_t max_bytes);

}  // namespace lt::plugin
