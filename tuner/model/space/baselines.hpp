#pragma once

#include <optional>
#include <vector>

#include "tuner/model/space/config_space.hpp"
#include "tuner/model/spec/candidate.hpp"

// The blocks that nobody listed, and the two configs that a winner is set against.
namespace lt {

// The shapes that `block = "auto"` stands for: whole warps, in as many dimensions as the grid has.
std::vector<Dim3> automatic_blocks(const Problem& problem, int max_threads, bool powers_of_two);

// What the user runs now: `default`, completed with the first values that meet `where` and a usual block.
// Where that block cannot launch, with code that needs `resources`, it is the nearest that can.
Config make_default_config(const Problem& problem, int max_threads, const Resources& resources = {});

// The default, with the block that cuOccupancyMaxPotentialBlockSize picks for its code. Where parameters give the
// block, it is the same rule among the blocks that they allow.
std::optional<Config> occupancy_api_config(const Problem& problem, const ConfigSpace& configs,
                                           const Config& default_config, const Resources& resources);

}  // namespace lt
