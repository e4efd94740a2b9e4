#include <algorithm>
#include <utility>

#include "tuner/source/syntax/tokens.hpp"

namespace lt::cxx {
namespace {

bool is_keyword(std::string_view word) {
  static const std::vector<std::string_view> list = split_words(
      "alignas alignof and asm auto bool break case catch char char8_t char16_t char32_t class concept const "
      "const_cast "
      "consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit extern "
      "false float for friend goto if inline int long mutable namespace new noexcept not nullptr operator or private "
      "protected public register reinterpret_cast requires return short signed sizeof static static_assert static_cast "
      "struct switch template this thread_local throw true try typedef typeid typename union unsigned using virtual "
      "void volatile wchar_t while xor _Pragma __align__ __asm__ __attribute__ __block_size__ __cluster_dims__ "
      "__constant__ __declspec __device__ __forceinline__ __global__ __grid_constant__ __host__ __inline__ __int128 "
      "__launch_bounds__ __managed__ __maxnreg__ __noinline__ __restrict __restrict__ __shared__ __volatile__");
  static const Names keywords(list.begin(), list.end());
  return keywords.contains(word);
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Each `..._size` takes the rest of the file, and gives the length of what it starts with.

std::size_t splice_size(std::string_view rest) {
  if (!rest.starts_with('\\')) return 0;
  const std::size_t end = rest.find_first_not_of(" \t", 1);
  return end < rest.size() && rest[end] == '\n' ? end + 1 : 0;
}

std::size_t size_through(std::string_view rest, std::string_view closer, std::size_t from) {
  const std::size_t found = rest.find(closer, from);
  return found == std::string_view::npos ? rest.size() : found + closer.size();
}

std::size_t spacing_size(std::string_view rest) {
  if (static_cast<unsigned char>(rest.front()) <= ' ') return 1;
  if (rest.starts_with("/*")) return size_through(rest, "*/", 2);
  if (!rest.starts_with("//")) return splice_size(rest);
  std::size_t size = 2;
  while (size < rest.size() && rest[size] != '\n') size += std::max<std::size_t>(1, splice_size(rest.substr(size)));
  return size;
}

// A quote that is never closed, as in the prose of an `#if 0`, takes the rest of its line.
std::size_t quoted_size(std::string_view rest) {
  std::size_t size = 1;
  while (size < rest.size() && rest[size] != '\n') {
    if (rest[size] == rest.front()) return size + 1;
    size += rest[size] == '\\' ? 2U : 1U;
  }
  return std::min(size, rest.size());
}

std::size_t raw_string_size(std::string_view rest) {
  constexpr std::size_t longest_opener = 18;
  const std::size_t open = rest.substr(0, longest_opener).find_first_of("( \n");
  if (open == std::string_view::npos || rest[open] != '(') return quoted_size(rest);
  return size_through(rest, ")" + std::string(rest.substr(1, open - 1)) + '"', open);
}

std::size_t number_size(std::string_view rest) {
  const auto continues = [&](std::size_t i) { return i < rest.size() && (is_digit(rest[i]) || is_letter(rest[i])); };
  std::size_t size = 1;
  for (; size < rest.size(); ++size) {
    const char c = rest[size];
    const bool exponent_sign = (c == '+' || c == '-') && among(rest.substr(size - 1, 1), "e E p P");
    if (!continues(size) && c != '.' && !exponent_sign && (c != '\'' || !continues(size + 1))) break;
  }
  return size;
}

std::size_t symbol_size(std::string_view rest) {
  if (std::string_view("(){}[];,").find(rest.front()) != std::string_view::npos) return 1;
  if (rest.size() >= 3 && among(rest.substr(0, 3), "<<< ... <<= <=>")) return 3;
  if (rest.size() >= 2 && among(rest.substr(0, 2), ":: -> ## == != <= >= << && || ++ -- += -= *= /= %= &= |= ^=")) {
    return 2;
  }
  return 1;
}

Token first_token(std::string_view rest) {
  using enum Token::Kind;
  const char c = rest.front();
  if (c == '"' || c == '\'') return {rest.substr(0, quoted_size(rest)), literal};
  if (is_digit(c) || (c == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return {rest.substr(0, number_size(rest)), number};
  }
  if (!is_letter(c)) return {rest.substr(0, symbol_size(rest)), symbol};

  std::size_t size = 1;
  while (size < rest.size() && (is_letter(rest[size]) || is_digit(rest[size]))) ++size;
  const std::string_view word = rest.substr(0, size);
  if (rest.substr(size).starts_with('"') && among(word, "R LR uR UR u8R")) {
    return {rest.substr(0, size + raw_string_size(rest.substr(size))), literal};
  }
  return {word, is_keyword(word) ? keyword : name};
}

}  // namespace

std::vector<Token> lex(std::string_view text, std::uint32_t file) {
  std::vector<Token> tokens;
  int line = 1;
  bool starts_line = true;
  while (!text.empty()) {
    std::size_t size = spacing_size(text);
    if (size > 0) {
      starts_line = starts_line || text.front() == '\n';
    } else {
      Token& token = tokens.emplace_back(first_token(text));
      token.starts_line = std::exchange(starts_line, false);
      token.line = line;
      token.file = file;
      size = token.text.size();
    }
    line += static_cast<int>(std::ranges::count(text.substr(0, size), '\n'));
    text.remove_prefix(size);
  }
  return tokens;
}

}  // namespace lt::cxx
