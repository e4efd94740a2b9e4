#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lt {

struct Value;
using List = std::vector<Value>;

// What an expression gives and a parameter takes. Here 1, 1.0, true and "1" all differ.
struct Value {
  std::variant<std::int64_t, double, bool, std::string, List> data;

  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&data);
  }
  bool operator==(const Value&) const = default;
};

// As TOML spells it, so that values that differ read differently: 1, 1.0, true, "1", [1, 2].
std::string to_string(const Value& value);

// As it stands in C++ code or a file name: like `to_string`, but text is not quoted.
std::string to_plain_text(const Value& value);

struct Binding {
  std::string name;
  Value value;
  bool operator==(const Binding&) const = default;
};

// Named values, in the order that the user gave them.
using Bindings = std::vector<Binding>;

const Value* find(const Bindings& bindings, std::string_view name);

// Replaces the value of `name`, or adds it at the end.
void assign(Bindings& bindings, std::string_view name, Value value);

// "n=1024 tile=4"
std::string to_string(const Bindings& bindings);

}  // namespace lt
