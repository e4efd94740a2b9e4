#pragma once

#include "tuner/ptx/module.hpp"

namespace lt::ptx {

// Makes a kernel reach each __device__ and __constant__ variable through a constant that holds its address, and whose
// name is the variable's after `prefix`. That starts as the address of the module's own copy. Whoever loads the code
// may store another module's there. Refuses a kernel that makes or calls a pointer to a function, or asks whether an
// address is in constant memory.
void share_variables(Module& module, std::string_view kernel, std::string_view prefix);

}  // namespace lt::ptx
