#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tuner/expression/value.hpp"

namespace lt::expression {

struct Token {
  enum class Kind : std::uint8_t {
    number,  // only its text: whether it fits may depend on a sign before it
    constant,
    name,    // with any dots: "math.ceil"
    symbol,  // or a keyword
    end
  };

  Kind kind = Kind::end;
  std::string_view text;
  Value value;  // of a constant
};

// The last one is `end`. Refuses C's operators, with the Python for each.
std::vector<Token> tokenize(std::string_view text);

// The value of a number token, after a minus sign if `negative`.
Value number_value(std::string_view text, bool negative);

}  // namespace lt::expression
