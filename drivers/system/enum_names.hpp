#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The words that specs, results and journals use for an enum's values.
// An enum takes part by declaring `constexpr std::array<std::string_view, N> enum_names(Enum)`, in its own order.
namespace lt {

template <class Enum>
concept NamedEnum = requires(Enum value) { enum_names(value); };

template <NamedEnum Enum>
std::string_view to_string(Enum value) {
  return enum_names(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
std::vector<std::string> all_enum_names() {
  constexpr auto words = enum_names(Enum{});
  return {words.begin(), words.end()};
}

template <NamedEnum Enum>
std::optional<Enum> enum_from_name(std::string_view word) {
  constexpr auto words = enum_names(Enum{});
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) return std::nullopt;
  return static_cast<Enum>(found - words.begin());
}

}  // namespace lt
