#pragma once

#include <string>

#include "tuner/model/spec/candidate.hpp"
#include "tuner/model/spec/problem.hpp"
#include "tuner/model/spec/signature.hpp"

namespace lt {

// What the spec gives, beside what the kernel takes.
struct ArgumentBinding {
  const Argument& argument;
  const Type& type;
  std::string name;   // "image.pixels"
  std::string label;  // "argument 3 'a'"
  std::string kernel;
};

// The numbers that a slot holds: the kernel's, else the spec's. Refuses where the two differ.
NumberType element_type(const ArgumentBinding& binding);

Buffer buffer_of(const Problem& problem, const Bindings& scope, const ArgumentBinding& binding);

// The spec's arguments and constants at one config, as the kernel's real types. Refuses those that do not fit them.
Arguments arguments_of(const Problem& problem, const Config& config, const Launch& launch, const Signature& signature);

// Such as a functor. It takes up a byte, and needs no value.
bool is_empty_struct(const Type& type);

}  // namespace lt
