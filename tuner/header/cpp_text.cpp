#include "tuner/header/cpp_text.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

namespace lt::cpp {
namespace {

// Keywords, and the words that are macros or that generated code relies on.
constexpr std::string_view reserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "compl "
    "concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default "
    "delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long "
    "mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t "
    "while xor xor_eq contract_assert defined linux unix errno NULL EOF INT32_MAX INT64_MAX INT64_MIN stdin stdout "
    "stderr assert std runtime detail "
    "Value Device Sizes Parameters Config Entry Counts Values Match Cache LoadCache ";

bool is_among(const std::string& word, std::string_view words) {
  return words.find(" " + word + " ") != std::string_view::npos;
}

}  // namespace

const std::string& Scope::operator[](const std::string& name) {
  if (const auto found = given_.find(name); found != given_.end()) return found->second;
  std::string word;
  for (const char c : name) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(c)) != 0 && (c & 0x80) == 0;
    if (is_plain || !word.ends_with('_')) word += is_plain ? c : '_';
  }
  if (word.size() > 1 && word.ends_with('_') && !name.ends_with('_')) word.pop_back();
  if (word.empty() || std::isalpha(static_cast<unsigned char>(word.front())) == 0) word.insert(0, "x");
  const std::string stem = word.ends_with('_') ? word : word + "_";
  for (int copy = 1; is_among(word, reserved) || is_among(word, " " + taken_ + " "); ++copy) {
    word = copy == 1 ? stem : stem + std::to_string(copy);
  }
  taken_ += " " + word;
  return given_[name] = word;
}

std::string string_literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    // A question mark could start a trigraph.
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    quoted += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  quoted += '"';
  return text.find('\0') == std::string_view::npos ? quoted
                                                   : fmt::format("std::string_view({}, {})", quoted, text.size());
}

std::string literal(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return string_literal(*text);
  if (const auto* real = value.get_if<double>(); real != nullptr && !std::isfinite(*real)) {
    return fmt::format("{}std::numeric_limits<double>::{}()", *real < 0 ? "-" : "",
                       std::isnan(*real) ? "quiet_NaN" : "infinity");
  }
  return value == Value{INT64_MIN} ? "INT64_MIN" : to_string(value);
}

std::string comment(std::string_view text) {
  std::string line(text);
  // A backslash at the end would join the next line, and so would its trigraph.
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == '\\' || c == '?' || c == 0x7f; }, ' ');
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

std::string type_of(const List& values, std::string_view integer) {
  const auto all_are = [&]<class T>(const T&) {
    return std::ranges::all_of(values, [](const Value& value) { return value.get_if<T>() != nullptr; });
  };
  if (all_are(bool{})) return "bool";
  if (all_are(double{})) return "double";
  if (all_are(std::string{})) return "std::string_view";
  if (!all_are(std::int64_t{})) return "runtime::Value";
  if (!integer.empty()) return std::string(integer);
  const auto fits = [](const Value& value) { return std::in_range<int>(*value.get_if<std::int64_t>()); };
  return std::ranges::all_of(values, fits) ? "int" : "std::int64_t";
}

}  // namespace lt::cpp
