#pragma once

#include <string>

#include "tuner/model/candidate.hpp"
#include "tuner/model/problem.hpp"
#include "tuner/model/signature.hpp"

namespace lt {

// What the spec gives, beside what the kernel takes.
struct Slot {
  const Argument& argument;
  const Type& type;
  std::string name;   // "image.pixels"
  std::string label;  // "argument 3 'a'"
  std::string kernel;
};

// The numbers that a slot holds: the kernel's, else the spec's. Refuses where the two differ.
NumberType element_type(const Slot& slot);

Buffer buffer_of(const Problem& problem, const Bindings& scope, const Slot& slot);

}  // namespace lt
