#pragma once

#include <string>
#include <string_view>

#include "tuner/compile/source/tokens.hpp"

// What device code can have of the libraries under NVRTC, and what is the host's alone.
namespace lt::cxx {

// Whether device code can use `std::name`.
bool is_in_device_std(std::string_view name);
// Such as float4, uint32_t, sqrtf and INT_MAX.
bool is_built_in(std::string_view name);
bool is_device_namespace(std::string_view name);
// Such as cudaMalloc, cublasHandle_t, FILE and cout.
bool is_host_name(std::string_view name);

// Whether device code that mentions `names` can do without a header that is not the user's.
bool is_needless_header(std::string_view header, const Names& names);

// The names by which a program asks for parts of the libraries.
struct Wants {
  Names from_std;    // qualified, or perhaps reached through `using namespace std`
  Names undeclared;  // mentioned and not declared
  Names types;       // declared outside functions, as are
  Names variables;
  std::vector<std::string> headers;  // included, and not the user's
};

struct DeviceCode;
// `other_tokens` are those of the spec's macros and of the epilogue.
Wants wants_of(const DeviceCode& code, Tokens other_tokens);

// The lines that give NVRTC what nvcc would have given. Each part costs time, so only what is wanted is there.
std::string prelude_for(const Wants& wants);

}  // namespace lt::cxx
