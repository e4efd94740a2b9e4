#pragma once

#include <string>
#include <vector>

#include "drivers/system/wire.hpp"

namespace lt {

struct Macro {
  std::string name;
  std::string text;
};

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

}  // namespace lt
