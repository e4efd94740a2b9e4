#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lt::cxx::host {

// The value of an expression of the host code, in terms of numbers and of what is not known.
struct Term {
  enum class Kind : std::uint8_t {
    unknown,
    number,
    variable,   // its one operand is its value
    operation,  // an operator or a function of a spec's expressions, or "if" of a condition and two values
    shape,      // a dim3
  };

  Kind kind = Kind::unknown;
  std::string text;  // the name of a variable or an operation
  std::vector<Term> operands;
  double number = 0;
  bool is_float = false;
  // Equal for two terms that the program keeps equal. Two variables that both start at 256 have different keys.
  std::string key;

  bool is(std::string_view operation) const { return kind == Kind::operation && text == operation; }
};

Term unknown_term(std::string key);
Term number_term(double number, bool is_float = false);
Term variable_term(std::string_view name, const void* identity, Term value);
// Any way to write a division that rounds up becomes "ceil_div".
Term operation_term(std::string_view operation, std::vector<Term> operands);
// Missing axes are 1.
Term shape_term(std::vector<Term> axes);

// Anything but a shape is taken for the x of one.
Term axis_of(const Term& term, std::size_t axis);
// What a chain of variables stands for.
const Term& definition_of(const Term& term);
std::optional<double> constant_of(const Term& term);

}  // namespace lt::cxx::host
