#pragma once

#include "tuner/source/source.hpp"

namespace lt::cxx {

// With the macros that write kernels, their names or their namespaces expanded, each by its first definition and on
// the line where it stood. That serves to list what a source declares, and never to compile it.
Source with_declarations_expanded(const Source& source);

}  // namespace lt::cxx
