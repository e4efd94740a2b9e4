#pragma once

#include <functional>

#include "tuner/ptx/flow.hpp"

namespace lt::ptx {

// What may run from a conditional branch on, until its paths meet again.
struct BranchRegion {
  std::size_t branch = 0;
  std::size_t join = 0;        // the instruction where they meet, or the number of instructions for the end
  std::vector<bool> contains;  // by instruction; the branch is among them, and the join is not
  std::size_t size = 0;
};

// Of the branches that two runs of a function may take differently, given the names that may differ between them, and
// the instructions whose results may. The time grows with the square of the function's length.
std::vector<BranchRegion> divergent_regions(const Flow& flow, const std::function<bool(const Name&)>& name_differs,
                                            const std::function<bool(const Instruction&)>& result_differs);

// The first instruction of any region for which `is_wanted` holds. Null if there is none.
const Instruction* find_in(const Flow& flow, const std::vector<BranchRegion>& regions,
                           const std::function<bool(const Instruction&)>& is_wanted);

}  // namespace lt::ptx
