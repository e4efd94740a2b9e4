#pragma once

#include <optional>
#include <string>

#include "drivers/cuda/cubin.hpp"
#include "tuner/model/spec/signature.hpp"
#include "tuner/model/spec/spec.hpp"

// Kernels that come as PTX or a cubin.
namespace lt {

// By its symbol, or by its name in C++. Refuses a name that fits none or several.
const CubinKernel& find_kernel(const Cubin& cubin, const std::string& name, const Location& location);

// As C++ spells it.
std::string name_of(const CubinVariable& variable);

const CubinVariable& find_variable(const Cubin& cubin, const Argument& constant);

// A number or a pointer, as the demangler spells it. Nothing for any other type.
std::optional<Type> spelled_type(const std::string& spelling);

// Machine code holds only the sizes of parameters, and perhaps their types in a mangled name. The spec says the rest.
Signature signature_of_binary(const Spec& spec, const Cubin& cubin, const CubinKernel& kernel);

}  // namespace lt
