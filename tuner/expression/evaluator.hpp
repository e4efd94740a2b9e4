#pragma once

#include "tuner/expression/syntax.hpp"

namespace lt::expression {

// Its errors say what is wrong, and leave it to the caller to say where.
Value evaluate(const Node& tree, const Bindings& scope, std::size_t steps);

}  // namespace lt::expression
