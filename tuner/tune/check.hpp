#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tuner/compile/default_code.hpp"
#include "tuner/compile/kernel_analysis.hpp"
#include "tuner/tune/options.hpp"

// All that can be learnt of a spec without a GPU.
namespace lt {

struct CheckOptions {
  Device device;
  std::vector<Rule> sizes;
  std::optional<PoolOptions> compiling;  // absent: nothing is compiled, and no source is read
};

// Of the first set of sizes. The counts leave out every "auto" knob, the block among them.
struct Checked {
  Problem problem;
  std::size_t size_count = 0;
  double cartesian = 0;
  std::optional<std::uint64_t> valid;
  bool ignores_block_conditions = false;
  Config default_config;
  std::optional<DefaultCode> default_code;
  std::optional<Code> code;  // with its PTX
  std::optional<KernelAnalysis> analysis;
};

// Refuses what `tune` would refuse, at any of the sizes, or at a corner of a range.
Checked check(const Spec& written, const CheckOptions& options, const Listener& listener);

}  // namespace lt
