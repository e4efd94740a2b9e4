#pragma once

#include "tuner/compile/recipe.hpp"

namespace lt {

struct Routed {
  Recipe recipe;
  Code code;
};

// The recipe, with the route that compiles `config` and the overload that fits the arguments.
// Where there is none, refuses with the spec's or the source's line.
Routed find_route(Recipe recipe, const Problem& problem, const Config& config, const CompilePool::Compile& compile);

}  // namespace lt
