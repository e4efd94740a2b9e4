#pragma once

#include <array>
#include <string>
#include <vector>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/nvrtc.hpp"
#include "tuner/model/spec/candidate.hpp"
#include "tuner/model/spec/problem.hpp"
#include "tuner/model/spec/signature.hpp"

namespace lt {

// What a kernel's PTX shows about its block.
struct BlockUse {
  std::optional<std::string> why_it_matters;  // empty where any shape is proved to give the same result
  std::array<bool, 3> is_compiled_in{};       // on each axis: it reads threadIdx, but never blockDim
  std::optional<std::int64_t> most_x;         // that its shared arrays have room for
};

// A compiled kernel, which every config with the same compile-time choices shares.
struct Code {
  CompileOutput output;  // the rest means something only where this is ok
  std::string symbol;
  std::string hash;
  Signature signature;
  Resources resources;
  std::vector<std::string> variables;
  bool threads_cooperate = false;  // through barriers, shuffles or shared memory
  bool has_register_cap = false;
  double compile_s = 0;
  std::optional<BlockUse> block_use;  // only from a compile that kept its PTX
};

Code code_of(CompileOutput output, const Cubin& cubin, const CubinKernel& kernel, Signature signature);

// The line of a compiler's log that says why it failed.
std::string first_error(const std::string& log);

// Refuses arguments that do not fit the code.
Candidate candidate_of(const Problem& problem, const Config& config, const Code& code);

}  // namespace lt
