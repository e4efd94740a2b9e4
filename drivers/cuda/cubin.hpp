#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/cuda/elf.hpp"
#include "drivers/cuda/launch.hpp"
#include "drivers/cuda/runtime/target.hpp"
#include "drivers/system/hash.hpp"

namespace lt {

struct CubinParameter {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

struct CubinKernel {
  std::string symbol;
  int registers = 0;
  int stack_bytes = 0;
  int static_shared_bytes = 0;  // as the driver reports it: without the bytes that the system reserves
  int barriers = 0;
  bool uses_warp_collectives = false;    // shuffles, votes, matches, reductions, __syncwarp
  std::optional<int> max_threads;        // from __launch_bounds__ or .maxntid
  std::optional<int> max_registers;      // from a cap below 255, or from launch bounds
  std::optional<Dim3> required_block;    // from __block_size__ or .reqntid
  std::optional<Dim3> required_cluster;  // from __cluster_dims__
  std::optional<Dim3> grid_unit;  // from __block_size__: the cluster that a launch's grid counts in place of blocks
  std::vector<CubinParameter> parameters;
  // Equal for two kernels exactly when they run the same machine code, on the same constants, with the same resources.
  // Names, notes, debug sections, other kernels and the cap itself do not count. The module's variables and strings
  // all do, even those that only another kernel reads.
  std::string code_hash;
  std::string instructions_hash;  // of its own instructions alone
  std::size_t instruction_bytes = 0;
};

struct CubinVariable {
  std::string symbol;
  std::size_t bytes = 0;
  bool constant = false;  // __constant__, not __device__
  // What loading the module puts there. Empty where that is zeros.
  std::string initial_bytes;
  bool is_relocated = false;  // loading adds addresses to that
};

struct Cubin {
  int arch = 0;
  std::string ptxas_options;  // as ptxas recorded them, where it did
  std::vector<CubinKernel> kernels;
  std::vector<CubinVariable> variables;  // the user's own, for cuModuleGetGlobal
};

// Damaged bytes are bad input, and never crash.
Cubin read_cubin(std::string_view bytes);

using launchtune_runtime::runs_on;
using launchtune_runtime::Target;
// Older cubins do not record the suffix, so `ptx` is what it was assembled from, where that is known.
Target target_of(const Cubin& cubin, std::string_view ptx);

// The bytes of spill stores that the log of `ptxas -v` reports for a kernel. They are not in the cubin.
int spill_bytes_in(std::string_view log, std::string_view symbol);

// A symbol as C++ spells it, or unchanged if it is not mangled.
std::string demangle(const std::string& symbol);

// Hashes the code in section `code`, the functions that it calls, and the module's data, whatever they are named.
Hash hash_code(const Elf& elf, std::size_t code);

}  // namespace lt
