#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/compile/code.hpp"

namespace lt {

// What a kernel's PTX shows, by the names of the spec's arguments.
struct KernelAnalysis {
  std::optional<std::string> why_block_matters;  // empty where any block shape is proved to give the same result
  std::optional<std::string> reshape_error;
  std::optional<std::string> coarsen_error;
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  // The scalars that decide these.
  std::vector<std::string> addresses;
  std::vector<std::string> loop_counts;
  std::vector<std::string> branches;
  Assumptions assumptions;               // all that a rewrite of this launch could make
  std::optional<std::string> ptx_error;  // why nothing could be told
};

// `code` has its PTX, if there is any, and `candidate` is a launch of it.
KernelAnalysis analyse_kernel(const Spec& spec, const Code& code, const Candidate& candidate);

}  // namespace lt
