#include "tuner/expression/tokens.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/expression/limits.hpp"

namespace lt::expression {
namespace {

constexpr auto keywords = std::to_array<std::string_view>({"and", "or", "not", "in", "if", "else", "for"});
constexpr auto pairs = std::to_array<std::string_view>({"**", "//", "<<", ">>", "<=", ">=", "==", "!="});

constexpr auto foreign_symbols = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"&&", "write 'and' for '&&', as in Python"},
    {"||", "write 'or' for '||', as in Python"},
    {"!", "write 'not x' for '!x', as in Python"},
    {"?", "write 'a if condition else b' for 'condition ? a : b', as in Python"},
    {"=", "write '==' to compare, not '='"},
    {":", "':' has no meaning here: there are no slices, dictionaries or lambdas"},
    {"{", "write a list as [1, 2], not {1, 2}"},
});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word(char c) { return is_letter(c) || is_digit(c); }
bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
char at(std::string_view text, std::size_t i) { return i < text.size() ? text[i] : '\0'; }

int base_of(std::string_view number) {
  if (!number.starts_with('0')) return 10;
  if (is_among(at(number, 1), "xX")) return 16;
  if (is_among(at(number, 1), "oO")) return 8;
  return is_among(at(number, 1), "bB") ? 2 : 10;
}

// Takes in any letters that follow, so that "1.0f" is refused as a whole.
Token read_number(std::string_view rest) {
  const bool decimal = base_of(rest) == 10;
  std::size_t end = 1;
  while (is_word(at(rest, end)) || at(rest, end) == '.' ||
         (decimal && is_among(at(rest, end), "+-") && is_among(rest[end - 1], "eE"))) {
    ++end;
  }
  return {Token::Kind::number, rest.substr(0, end)};
}

Token read_word(std::string_view rest) {
  std::size_t end = 1;
  while (is_word(at(rest, end)) || (at(rest, end) == '.' && is_letter(at(rest, end + 1)))) ++end;
  if (end > max_name_bytes) refuse({}, "a name is longer than {}", counted(max_name_bytes, "character"));
  const std::string_view word = rest.substr(0, end);
  if (word == "True" || word == "true") return {Token::Kind::constant, word, Value{true}};
  if (word == "False" || word == "false") return {Token::Kind::constant, word, Value{false}};
  return {std::ranges::count(keywords, word) != 0 ? Token::Kind::symbol : Token::Kind::name, word};
}

// Reads the escape whose backslash is just before `i`, and moves past it.
char read_escape(std::string_view rest, std::size_t& i) {
  const char letter = at(rest, i++);
  if (const std::size_t found = std::string_view("\\'\"nrt").find(letter); found != std::string_view::npos) {
    return std::string_view("\\'\"\n\r\t")[found];
  }
  const std::size_t width = letter == 'x' ? 2 : 4;
  if (is_among(letter, "xu") && i + width <= rest.size()) {
    const char* const first = &rest[i];
    unsigned code = 0;
    i += width;
    if (std::from_chars(first, first + width, code, 16).ptr == first + width && code < 0x80) {
      return static_cast<char>(code);
    }
  }
  refuse({}, R"(unknown escape in text; write the character itself, or \\ for a backslash)");
}

Token read_text(std::string_view rest) {
  std::string text;
  for (std::size_t i = 1; i < rest.size();) {
    const char c = rest[i++];
    if (c == rest.front()) return {Token::Kind::constant, rest.substr(0, i), Value{std::move(text)}};
    text += c == '\\' ? read_escape(rest, i) : c;
  }
  refuse({}, "text lacks its closing {}", rest.front());
}

Token read_symbol(std::string_view rest) {
  if (std::ranges::count(pairs, rest.substr(0, 2)) != 0) return {Token::Kind::symbol, rest.substr(0, 2)};
  for (const auto& [symbol, advice] : foreign_symbols) {
    if (rest.starts_with(symbol)) refuse({}, "{}", advice);
  }
  if (is_among(rest.front(), "+-*/%&|^~<>()[],")) return {Token::Kind::symbol, rest.substr(0, 1)};
  std::size_t end = 1;
  while (end < 4 && (at(rest, end) & 0xc0) == 0x80) ++end;  // the rest of a UTF-8 character
  refuse({}, "unexpected character {}", in_quotes(rest.substr(0, end)));
}

Token read_token(std::string_view rest) {
  if (is_digit(rest.front()) || (rest.front() == '.' && is_digit(at(rest, 1)))) return read_number(rest);
  if (is_letter(rest.front())) return read_word(rest);
  return is_among(rest.front(), "'\"") ? read_text(rest) : read_symbol(rest);
}

// Drops the base's prefix and the underscores between digits. Any other underscore stays, to be refused.
std::string bare_digits(std::string_view number, int base) {
  const auto fits = base == 10 ? is_digit : +[](char c) { return c != '_' && is_word(c); };
  std::string digits;
  for (std::size_t i = base == 10 ? 0 : 2; i < number.size(); ++i) {
    if (number[i] != '_' || !fits(number[i - 1]) || !fits(at(number, i + 1))) digits += number[i];
  }
  return digits;
}

template <class Number>
Value read_whole(std::string_view number, const std::string& digits, auto... base) {
  Number value{};
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, base...);
  if (end != last || error == std::errc::invalid_argument) {
    refuse({}, "'{:.40}' is not a number; write one as 1024, 1_024, 0x400 or 1.5e3, with no suffix", number);
  }
  if (error != std::errc{}) refuse({}, "the number {:.40} does not fit in 64 bits", number);
  return {value};
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    if (is_among(text.front(), " \t\r\n")) {
      text.remove_prefix(1);
    } else {
      tokens.push_back(read_token(text));
      text.remove_prefix(tokens.back().text.size());
    }
  }
  tokens.emplace_back();
  return tokens;
}

Value number_value(std::string_view text, bool negative) {
  const int base = base_of(text);
  const std::string digits = (negative ? "-" : "") + bare_digits(text, base);
  if (base == 10 && text.find_first_of(".eE") != std::string_view::npos) return read_whole<double>(text, digits);
  Value value = read_whole<std::int64_t>(text, digits, base);
  if (base == 10 && text.starts_with('0') && std::get<std::int64_t>(value.data) != 0) {
    refuse({}, "the integer {:.40} starts with 0; drop that, or write 0o for octal", text);
  }
  return value;
}

}  // namespace lt::expression
