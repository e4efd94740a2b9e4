#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tuner/compile/code.hpp"
#include "tuner/compile/pool.hpp"
#include "tuner/compile/source.hpp"

namespace lt {

// The part of a config that reaches the compiler. Configs with equal variants share a compile.
struct Variant {
  int arch = 0;
  std::string kernel;
  std::vector<Macro> macros;
  std::vector<std::string> options;
  bool keep_ptx = false;
};
LT_WIRE(Macro, name, text)
LT_WIRE(Variant, arch, kernel, macros, options, keep_ptx)

// How the user's file becomes machine code. CUDA C++ takes the first of its three routes that works.
enum class Route : std::uint8_t { device_code, whole_file, nvcc, ptx, cubin };

// A spec's kernel, read from disk once: later edits do not reach a run.
struct Recipe {
  Spec spec;
  Route route = Route::device_code;
  Source source;
  Source device_code;
  std::string source_hash;
  std::string fingerprint;  // of the spec as written: what a route adds for one architecture does not count
  std::vector<std::string> macro_names;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// Refuses a parameter or a knob that cannot reach this kind of source.
Recipe read_recipe(const Problem& problem);

Variant variant_of(const Recipe& recipe, const Problem& problem, const Config& config);

// The job that compiles the source alone, with no kernel asked for.
Job bare_job(const Recipe& recipe, const Variant& variant);

Code build(const Recipe& recipe, const Variant& variant, const CompilePool::Compile& compile);

}  // namespace lt
