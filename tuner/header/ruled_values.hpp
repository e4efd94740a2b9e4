#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tuner/model/spec/signature.hpp"
#include "tuner/model/spec/spec.hpp"

// The numbers that a program's launch takes from the spec, and not from the program.
namespace lt {

struct RuledValue {
  std::string name;
  Expression rule;
  NumberType type;
  std::size_t index = 0;   // of the argument or the constant
  std::size_t offset = 0;  // within it
  std::size_t bytes = 0;
};

// The arguments and fields whose rule reads the config. No program could know them.
std::vector<RuledValue> ruled_arguments(const Spec& spec, const Signature& signature);
// Every constant, or field of one, that has a value.
std::vector<RuledValue> ruled_constants(const Spec& spec, const Signature& signature);

// The rule of each number, where the value is a vector or an array.
std::vector<Expression> numbers_of(const RuledValue& value);

std::string bytes_of(const RuledValue& value, const Bindings& scope);

}  // namespace lt
