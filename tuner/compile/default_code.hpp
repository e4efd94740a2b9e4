#pragma once

#include <optional>
#include <vector>

#include "tuner/compile/compiler.hpp"
#include "tuner/model/space/config_space.hpp"

namespace lt {

// What the default's code tells about a problem.
struct DefaultCode {
  Candidate candidate;       // the default
  std::vector<Dim3> blocks;  // what `block = "auto"` stands for
  bool derives_caps = false;
  bool derives_carveouts = false;
  std::vector<std::string> notes;
  std::optional<BlockUse> block_use;
  bool has_hopeless_blocks = false;  // which `blocks` leaves out
  bool keeps_block = false;          // the code rules out every other block of "auto"
};

// The config that is compiled first. Refuses what the device rules out.
Config first_config_to_compile(const Problem& problem);
Compiler compiler_for(const Problem& problem, CompilePool& pool, const Checkpoint& checkpoint);

using CodeFor = std::function<Code(const Config&)>;
// It refers to all three.
CodeFor code_from(Compiler& compiler, const Problem& problem, const Checkpoint& checkpoint);

struct Compiled {
  Config config;
  Code code;
  int max_threads = 0;  // that the kernel's launch bounds allow
};
// The default, within the limits that its own code sets. Refuses one that does not compile.
Compiled compile_default(const Problem& problem, const KernelSource& kernel_source, const CodeFor& code_for);

// Refuses a default that does not compile, does not take the spec's arguments, or cannot launch.
DefaultCode compile_default_code(const Problem& problem, Compiler& compiler, const Checkpoint& checkpoint);

// Gives the candidate whose output is the truth: the spec's reference kernel, else the default itself.
class ReferenceKernel {
 public:
  ReferenceKernel(CompilePool& pool, Checkpoint checkpoint) : pool_(pool), checkpoint_(std::move(checkpoint)) {}
  Candidate beside(const Problem& problem, const Candidate& default_candidate);

 private:
  CompilePool& pool_;
  Checkpoint checkpoint_;
  std::optional<Compiler> compiler_;
};

}  // namespace lt
