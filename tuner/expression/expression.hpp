#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "drivers/system/error.hpp"
#include "tuner/expression/value.hpp"

namespace lt {

struct Node;

// A subset of Python, with Python's meaning. Cheap to copy, and safe to evaluate from several threads.
// Every error is bad input, and names the expression and its location.
class Expression {
 public:
  explicit Expression(std::string text, Location location = {});
  static Expression constant(Value value, Location location = {});

  Value evaluate(const Bindings& scope) const;
  // A float is accepted where it is whole, as in "n / 4".
  std::int64_t integer(const Bindings& scope) const;
  bool holds(const Bindings& scope) const;

  // The names that it reads, each once. `len(x)` of a buffer reads the name "len(x)".
  const std::vector<std::string>& names() const { return names_; }
  const std::string& text() const { return text_; }
  // The same for two expressions that differ only in spaces and needless brackets; "4" and the constant 4 among them.
  std::string canonical_text() const;
  const Location& location() const { return location_; }
  const Node& tree() const { return *tree_; }

 private:
  Expression(std::string text, Location location, std::shared_ptr<const Node> tree);

  std::string text_;
  Location location_;
  std::shared_ptr<const Node> tree_;
  std::vector<std::string> names_;
};

}  // namespace lt
