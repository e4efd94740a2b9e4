#pragma once

#include <string>

#include "tuner/source/syntax/tokens.hpp"

namespace lt::cxx {

// A number with the type of the literal that it replaces: 3 for `0.1f` is `3.0f`. Any other text stays as it is, and so
// does a number that the type cannot hold, such as a fraction for `16` or a negative one for `16u`.
std::string typed_like(const std::string& text, Tokens replaced);

}  // namespace lt::cxx
