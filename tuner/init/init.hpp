#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/compile/pool.hpp"
#include "tuner/model/device/device.hpp"
#include "tuner/source/declarations.hpp"

// A first spec for a kernel, from its source alone.
namespace lt {

// The one that `name` means: with or without its namespaces, and with its parameter types where it is overloaded.
// With no name, the only one. Refuses with the kernels that there are.
KernelDeclaration choose_kernel(const Source& source, const std::optional<std::string>& name);

struct DraftOptions {
  Path folder;  // of the spec, which its paths are relative to
  std::vector<Path> include;
  Device device;
  std::vector<std::string> compiler_options;
};

struct InitialSpec {
  std::string text;
  std::vector<std::string> gaps;  // what the user must fill in; each is a TODO in the text
  std::vector<std::string> notes;
  bool compiles = true;
  bool follows_site = false;  // the grid is the source's own, and no guess
};

// Where the source does not tell the grid or does not compile alone, a .cu file nearby that includes the source may
// take its place.
InitialSpec draft_spec(const Source& source, const KernelDeclaration& kernel, const DraftOptions& options,
                       const CompilePool::Compile& compile);

}  // namespace lt
