#pragma once

#include <functional>

#include "tuner/compile/kernel_source.hpp"

// Specs that compile and launch, but do not run what their authors meant.
namespace lt {

// The compiler's answer for a spec that lists other fields.
using AskSignature = std::function<Signature(const Spec&)>;

// Adds to the source's warnings, and refuses a struct that lacks a field. `code` is the default's, with its PTX.
void add_spec_warnings(KernelSource& kernel_source, const Code& code, const AskSignature& ask);

}  // namespace lt
