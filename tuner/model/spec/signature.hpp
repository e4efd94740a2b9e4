#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tuner/model/spec/scalar.hpp"

namespace lt {

// The C++ type of a parameter, a field or a symbol.
struct Type {
  std::string name;  // empty: there is no such field
  std::size_t bytes = 0;
  std::size_t alignment = 1;
  std::size_t offset = 0;  // within its struct
  bool is_pointer = false;
  // What it points to, or is an array of, or else the type itself. `void` has no bytes, and a struct no number.
  std::size_t element_bytes = 0;
  std::optional<NumberType> number;
  std::vector<Type> fields;  // those that the spec lists, in its order
  std::string symbol;        // of a constant
};

struct Signature {
  std::string kernel;
  std::vector<Type> parameters;
  std::vector<Type> constants;  // those that the spec lists, in its order
};

}  // namespace lt
