#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tuner/expression/expression.hpp"

// Names, values and rules as C++. Whatever a user wrote stays a name or text, and never becomes code.
namespace lt::cpp {

// Hands out the identifiers of one scope.
class Scope {
 public:
  // Each of `taken` is a word between spaces.
  explicit Scope(std::string_view taken = "") : taken_(taken) {}
  // The same for the same name. Other characters become '_', and a keyword or a name in use gains one.
  const std::string& operator[](const std::string& name);
  const std::map<std::string, std::string>& all() const { return given_; }

 private:
  std::string taken_;
  std::map<std::string, std::string> given_;
};

std::string string_literal(std::string_view text);
std::string literal(const Value& value);
// For the rest of a `//` line.
std::string comment(std::string_view text);

// The narrowest type that keeps all of `values` as they are. `integer` stands in for int and std::int64_t.
std::string type_of(const List& values, std::string_view integer = "");

// How a rule reads one name.
struct Operand {
  std::string code;
  bool may_be_text = false;
};
using Operands = std::map<std::string, Operand>;

// An expression of the runtime's type Value. Refuses what that cannot express: nested lists and work on text.
std::string rule(const Expression& expression, const Operands& operands);

}  // namespace lt::cpp
