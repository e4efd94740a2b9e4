#pragma once

#include <span>
#include <string>
#include <vector>

#include "tuner/model/spec/signature.hpp"
#include "tuner/model/spec/spec.hpp"

// Learns a kernel's real signature from the compile that builds it.
namespace lt {

struct Probe {
  std::string code;                // goes after the user's
  std::vector<std::string> names;  // to ask the compiler for; the first is the kernel
};

// `kernel` is a name as C++ spells it. A list of parameter types after it picks an overload.
Probe make_probe(const std::string& kernel, const Spec& spec, bool ask_for_constants);

// `symbols` answer the probe's names. Constants that it did not ask for get no symbol.
Signature read_probe(const std::string& kernel, const Spec& spec, std::span<const std::string> symbols);

}  // namespace lt
