#pragma once

#include <cstdint>
#include <vector>

#include "tuner/source/source.hpp"
#include "tuner/source/syntax/tokens.hpp"
#include "tuner/source/traits.hpp"

namespace lt::cxx {

enum class Role : std::uint8_t {
  host,
  spare,  // no device code names it, but a spec might, and it does no harm
  device,
};

// A source, with the role of each part. It views the source's texts.
struct DeviceCode {
  explicit DeviceCode(const Source& source);

  // The unit that a directive lies within.
  std::optional<std::size_t> unit_around(const Directive& directive) const;
  // Whether a directive has a bearing on the device code.
  bool depends_on(const Directive& directive) const;

  Program program;
  Outline outline;
  std::vector<UnitTraits> traits;  // for each unit
  std::vector<Role> roles;         // for each unit
  std::vector<bool> removed;       // for each unit: the host's, or device code that only nvcc can compile
  std::vector<std::optional<std::size_t>> owners;  // for each token of code, its innermost unit
  std::vector<bool> deciding;                      // for each chain's first branch: whether it selects device code
  Names macros;                                    // the user's macros that the device code uses
};

// A number with the type of the literal that it replaces: 3 for `0.1f` is `3.0f`. Any other text stays as it is, and so
// does a number that the type cannot hold, such as a fraction for `16` or a negative one for `16u`.
std::string typed_like(const std::string& text, Tokens replaced);

// With the macros that write kernels, their names or their namespaces expanded, each by its first definition and on
// the line where it stood. That serves to list what a source declares, and never to compile it.
Source with_declarations_expanded(const Source& source);
// Likewise with the macros in functions that take arguments or write statements. That serves to read launches.
Source with_calls_expanded(const Source& source);

}  // namespace lt::cxx
