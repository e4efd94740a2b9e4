#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/model/spec/signature.hpp"
#include "tuner/source/declarations.hpp"

// How a source's host code launches a kernel, read from `<<<...>>>` and the code around it.
namespace lt {

// From the source's name for something to the spec's.
using Spellings = std::map<std::string, std::string, std::less<>>;

// The text of a spec's expression, or nothing where the host code does not tell. It may read the kernel's scalar
// parameters, the names in `SiteOptions::spellings`, `sm_count` and the site's `host_variables`.
using SiteRule = std::optional<std::string>;

struct SiteArgument {
  SiteRule value;  // of a scalar: a number, or a rule of the other arguments. No rule reads an argument that has one
  SiteRule count;  // of the elements that cudaMalloc gave a pointer. It needs `SiteOptions::types`
};

// One launch, as one chain of calls reaches it. Reading is no proof: the program may change a value in ways that the
// reader does not follow.
struct LaunchSite {
  Location location;
  std::vector<std::optional<std::string>> template_arguments;  // as C++, one for each template parameter
  // One to three axes each. All but the block read block_x/y/z where the site writes them in terms of its block.
  std::vector<SiteRule> grid;
  std::vector<SiteRule> block;
  SiteRule shared_bytes;
  std::vector<SiteArgument> arguments;      // one for each parameter
  std::vector<std::string> host_variables;  // of unknown value, which a rule reads and the kernel does not take
};

struct SiteOptions {
  // The macros, constants and template parameters that the spec sets. All others are written as their values. A scalar
  // parameter keeps its own name unless it is here.
  Spellings spellings;
  std::vector<Type> types;  // of the kernel's parameters, where a compiler has told them
};

// In the source's order. A launch in a wrapper function is there once for each call of the wrapper, except that calls
// which take another branch of a dispatch come last.
std::vector<LaunchSite> find_launch_sites(const Source& source, const KernelDeclaration& kernel,
                                          const SiteOptions& options = {});

}  // namespace lt
