#include "tuner/expression/value.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "drivers/system/text.hpp"

namespace lt {

std::string to_string(const Value& value) {
  if (const auto* integer = value.get_if<std::int64_t>()) return std::to_string(*integer);
  if (const auto* truth = value.get_if<bool>()) return *truth ? "true" : "false";
  if (const auto* text = value.get_if<std::string>()) return in_quotes(*text);
  if (const auto* real = value.get_if<double>()) {
    const std::string digits = fmt::format("{}", *real);
    return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
  }
  return "[" + join(std::get<List>(value.data), ", ", [](const Value& item) { return to_string(item); }) + "]";
}

std::string to_plain_text(const Value& value) {
  const auto* text = value.get_if<std::string>();
  return text != nullptr ? *text : to_string(value);
}

const Value* find(const Bindings& bindings, std::string_view name) {
  const auto found = std::ranges::find(bindings, name, &Binding::name);
  return found == bindings.end() ? nullptr : &found->value;
}

void assign(Bindings& bindings, std::string_view name, Value value) {
  const auto found = std::ranges::find(bindings, name, &Binding::name);
  if (found == bindings.end()) {
    bindings.push_back({std::string(name), std::move(value)});
  } else {
    found->value = std::move(value);
  }
}

std::string to_string(const Bindings& bindings) {
  return join(bindings, " ", [](const Binding& binding) { return binding.name + "=" + to_string(binding.value); });
}

}  // namespace lt
