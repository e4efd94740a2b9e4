#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/compile/code.hpp"

namespace lt {

// Why a kind of rewrite cannot serve a kernel.
struct RewriteErrors {
  std::optional<std::string> reshape;
  std::optional<std::string> coarsen;
  std::optional<std::string> coarsen_blocks;
  std::optional<std::string> merge_blocks;
  std::optional<std::string> block_order;
};

// What a kernel's PTX shows, by the names of the spec's arguments.
struct KernelAnalysis {
  std::optional<std::string> why_block_matters;  // empty where any block shape is proved to give the same result

  std::vector<std::string> reads;
  std::vector<std::string> writes;
  // The scalars that decide these.
  std::vector<std::string> addresses;
  std::vector<std::string> loop_counts;
  std::vector<std::string> branches;
  Assumptions assumptions;               // all that a rewrite of this launch could make
  RewriteErrors rewrite_errors;          // only where the spec asks for rewrites
  std::optional<std::string> ptx_error;  // why nothing could be told
};

// Empty where the code has no PTX that can be read.
std::optional<BlockUse> block_use_of(const Code& code);

// `code` has its PTX, if there is any, and `candidate` is a launch of it.
KernelAnalysis analyse_kernel(const Spec& spec, const Code& code, const Candidate& candidate);

}  // namespace lt
