#pragma once

#include <string_view>

#include "tuner/expression/syntax.hpp"

namespace lt::expression {

// Its errors say what is wrong, and leave it to the caller to say where.
Node parse(std::string_view text);

}  // namespace lt::expression
