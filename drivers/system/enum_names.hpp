#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The words that specs, results and journals use for an enum's values.
// An enum takes part by declaring `constexpr std::array<std::string_view, N> words_of(Enum)`, in its own order.
namespace lt {

template <class Enum>
concept Worded = requires(Enum value) { words_of(value); };

template <Worded Enum>
std::string_view to_string(Enum value) {
  return words_of(value).at(static_cast<std::size_t>(value));
}

template <Worded Enum>
std::vector<std::string> all_words() {
  constexpr auto words = words_of(Enum{});
  return {words.begin(), words.end()};
}

template <Worded Enum>
std::optional<Enum> from_word(std::string_view word) {
  constexpr auto words = words_of(Enum{});
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) return std::nullopt;
  return static_cast<Enum>(found - words.begin());
}

}  // namespace lt
