#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "tuner/source/source.hpp"

// As much of C++ as it takes to tell device code from host code, before any macro has a value.
namespace lt::cxx {

struct Token {
  enum class Kind : std::uint8_t { none, name, keyword, number, literal, symbol };

  std::string_view text;  // a view of the file
  Kind kind = Kind::none;
  bool starts_line = false;
  int line = 0;
  std::uint32_t file = 0;
  std::uint32_t branch = 0;  // of the innermost #if around it
  std::uint32_t extent = 1;  // for an opening bracket, the tokens up to and with its partner

  bool operator==(std::string_view other) const { return kind != Kind::none && text == other; }
  bool is_name() const { return kind == Kind::name; }
  bool is_word() const { return kind == Kind::name || kind == Kind::keyword; }
  bool is_any(std::string_view words) const;
};

// Whether `word` is one of `words`, which single spaces separate.
bool among(std::string_view word, std::string_view words);
bool starts_with_any(std::string_view word, std::string_view prefixes);
std::vector<std::string_view> split_words(std::string_view words);

using Names = std::unordered_set<std::string_view>;

// A view whose every index is valid: beyond either end lies a token that equals nothing.
class Tokens {
 public:
  Tokens() = default;
  Tokens(std::span<const Token> tokens) : tokens_(tokens) {}
  Tokens(const std::vector<Token>& tokens) : tokens_(tokens) {}

  const Token& operator[](std::size_t index) const { return index < size() ? tokens_[index] : nothing; }
  const Token& back() const { return (*this)[size() - 1]; }
  const Token* begin() const { return tokens_.data(); }
  const Token* end() const { return tokens_.data() + size(); }
  std::size_t size() const { return tokens_.size(); }
  bool empty() const { return tokens_.empty(); }

  Tokens slice(std::size_t first, std::size_t last = SIZE_MAX) const;
  // The index after a token, or after the whole group that it opens.
  std::size_t after(std::size_t index) const { return index + (*this)[index].extent; }
  // The same, where a '<' that has a partner opens a group too.
  std::size_t after_angles(std::size_t index) const;
  Tokens inside(std::size_t index) const { return slice(index + 1, after(index) - 1); }
  // The first of `words` outside brackets, else the size.
  std::size_t find(std::string_view words, std::size_t from = 0) const;
  bool has(std::string_view words) const { return find(words) < size(); }
  std::vector<Tokens> split_at_commas() const;

 private:
  static constexpr Token nothing{};
  std::span<const Token> tokens_;
};

// Takes any bytes. Comments and spliced line ends are spacing. ">>" is two tokens.
std::vector<Token> lex(std::string_view text, std::uint32_t file = 0);

// Sets each opening bracket's extent. One that is never closed ends with the group around it.
void pair_brackets(std::span<Token> tokens);

std::vector<Tokens> split_lines(Tokens tokens);

// On one line, with a space wherever the file has spacing.
std::string spell(Tokens tokens);

// Changes to files that keep every line's number. The first change to a token stands.
class Edits {
 public:
  void replace(Tokens tokens, std::string text);
  void replace(const Token& token, std::string text) { replace(std::span(&token, 1), std::move(text)); }
  void blank(Tokens tokens);
  void append(const Token& token, std::string text);
  // To the texts that the tokens view.
  Source applied_to(const Source& source) const;
  std::string applied_to(std::string_view text, std::uint32_t file) const;

 private:
  struct Edit {
    std::string_view before;
    std::string after;
  };
  void add(const Token& token, std::string text);

  std::vector<std::map<const char*, Edit>> by_file_;  // by where they start
};

}  // namespace lt::cxx
