#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tuner/compile/code.hpp"
#include "tuner/compile/pool.hpp"
#include "tuner/model/spec/variant.hpp"
#include "tuner/source/source.hpp"

namespace lt {

// How the user's file becomes machine code. CUDA C++ takes the first of its three routes that works.
enum class CompileMethod : std::uint8_t { device_code, whole_file, nvcc, ptx, cubin };

// A spec's kernel, read from disk once: later edits do not reach a run.
struct KernelSource {
  Spec spec;
  CompileMethod method = CompileMethod::device_code;
  Source source;
  Source device_code;
  std::string source_hash;
  std::string fingerprint;  // of the spec as written: what a compile method adds for one architecture does not count
  std::vector<std::string> macro_names;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// Refuses a parameter or a knob that cannot reach this kind of source.
KernelSource read_kernel_source(const Problem& problem);

Variant variant_of(const KernelSource& kernel_source, const Problem& problem, const Config& config);

// The job that compiles the source alone, with no kernel asked for.
Job bare_job(const KernelSource& kernel_source, const Variant& variant);

Code build(const KernelSource& kernel_source, const Variant& variant, const CompilePool::Compile& compile);

}  // namespace lt
