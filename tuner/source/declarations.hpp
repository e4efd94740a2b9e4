#pragma once

#include <string>
#include <vector>

#include "drivers/system/error.hpp"
#include "tuner/source/source.hpp"

// What a source declares, read from its text without a compiler. Types are spelt as the source spells them.
namespace lt {

struct TemplateParameter {
  std::string name;
  bool is_type = false;
  std::string type;          // "int", or "typename"
  std::string default_text;  // empty if it has none
};

struct DeclaredParameter {
  std::string name;  // empty if it has none
  std::string type;  // "const float*", without __restrict__; an array is a pointer
};

struct KernelDeclaration {
  std::string name;  // with its namespaces
  Location location;
  std::vector<TemplateParameter> template_parameters;
  std::vector<DeclaredParameter> parameters;
  // These two take in the functions and macros that it uses.
  int dimensions = 0;  // 3 if it reads .z of threadIdx or blockIdx, 2 if .y, 1 if .x
  bool reads_grid_size = false;
};

// "template <int Tile> blas::scale(float* x, int n)"
std::string signature_text(const KernelDeclaration& kernel);

// Each definition, in the source's order. Overloads are listed apart; specialisations are not listed.
std::vector<KernelDeclaration> find_kernels(const Source& source);

// `#ifndef NAME`, `#define NAME default_text`
struct TunableMacro {
  std::string name;
  std::string default_text;
  Location location;
};

// Those that the device code uses, in the source's order.
std::vector<TunableMacro> find_tunable_macros(const Source& source);

// The macros as the user's own build must define them to get what `instantiate` gives: numbers have the type of the
// literal that they replace, and switches that are off are left out.
std::vector<Macro> macros_to_define(const Source& source, std::vector<Macro> macros);

// The __constant__ variables, with their namespaces.
std::vector<std::string> find_constant_variables(const Source& source);

}  // namespace lt
