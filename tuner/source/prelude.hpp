#pragma once

#include <span>
#include <string>
#include <vector>

#include "tuner/source/device_code.hpp"

namespace lt::cxx {

// What NVRTC needs before a source's first line to see what nvcc would. Each part costs time at every compile, so
// only those that the source, the macros or the epilogue name are there.
struct Prelude {
  std::string text;
  std::vector<Macro> macros;  // for the user's code alone
};

Prelude prelude_for(const DeviceCode& code, std::span<const Macro> macros, const std::string& epilogue);

}  // namespace lt::cxx
