#include "tuner/source/syntax/tokens.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace lt::cxx {

bool among(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

std::vector<std::string_view> split_words(std::string_view words) {
  std::vector<std::string_view> list;
  for (std::size_t at = 0; at < words.size(); at += list.back().size() + 1) {
    list.push_back(words.substr(at, words.find(' ', at) - at));
  }
  return list;
}

bool starts_with_any(std::string_view word, std::string_view prefixes) {
  return std::ranges::any_of(split_words(prefixes), [&](std::string_view prefix) { return word.starts_with(prefix); });
}

bool Token::is_any(std::string_view words) const { return kind != Kind::none && among(text, words); }

Tokens Tokens::slice(std::size_t first, std::size_t last) const {
  last = std::min(last, size());
  first = std::min(first, last);
  return tokens_.subspan(first, last - first);
}

std::size_t Tokens::after_angles(std::size_t index) const {
  if ((*this)[index] != "<") return after(index);
  // Without a bound, a long run of comparisons would take quadratic time.
  constexpr int most_steps = 500;
  int depth = 0;
  std::size_t i = index;
  for (int step = 0; step < most_steps && i < size() && tokens_[i] != ";"; ++step, i = after(i)) {
    if (tokens_[i] == "<" && (i == index || tokens_[i - 1].is_word())) ++depth;
    if (tokens_[i] == ">" && --depth == 0) return i + 1;
  }
  return index + 1;
}

std::size_t Tokens::find(std::string_view words, std::size_t from) const {
  while (from < size() && !tokens_[from].is_any(words)) from = after(from);
  return std::min(from, size());
}

std::vector<Tokens> Tokens::split_at_commas() const {
  std::vector<Tokens> pieces;
  for (std::size_t first = 0, i = 0; first < size(); first = ++i) {
    while (i < size() && tokens_[i] != ",") i = after_angles(i);
    pieces.push_back(slice(first, i));
  }
  return pieces;
}

void pair_brackets(std::span<Token> tokens) {
  constexpr std::string_view openers = "([{";
  constexpr std::string_view closers = ")]}";
  std::vector<std::size_t> open;
  std::array<std::size_t, 3> open_count{};
  const auto close_innermost = [&](std::size_t end) {
    Token& opener = tokens[open.back()];
    opener.extent = static_cast<std::uint32_t>(end - open.back());
    open.pop_back();
    --open_count.at(openers.find(opener.text));
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].kind != Token::Kind::symbol) continue;
    const char c = tokens[i].text.front();
    if (const std::size_t shape = openers.find(c); shape != std::string_view::npos) {
      open.push_back(i);
      ++open_count.at(shape);
    }
    const std::size_t shape = closers.find(c);
    if (shape == std::string_view::npos || open_count.at(shape) == 0) continue;
    while (tokens[open.back()].text.front() != openers[shape]) close_innermost(i);
    close_innermost(i + 1);
  }
  while (!open.empty()) close_innermost(tokens.size());
}

std::vector<Tokens> split_lines(Tokens tokens) {
  std::vector<Tokens> lines;
  for (std::size_t first = 0, i = 1; i <= tokens.size(); ++i) {
    if (i == tokens.size() || tokens[i].starts_line) lines.push_back(tokens.slice(std::exchange(first, i), i));
  }
  return lines;
}

std::string spell(Tokens tokens) {
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (i > 0 && tokens[i - 1].text.end() != tokens[i].text.begin()) text += ' ';
    text += tokens[i].text;
  }
  return text;
}

void Edits::add(const Token& token, std::string text) {
  if (by_file_.size() <= token.file) by_file_.resize(token.file + 1);
  by_file_[token.file].try_emplace(std::to_address(token.text.begin()), Edit{token.text, std::move(text)});
}

void Edits::replace(Tokens tokens, std::string text) {
  if (tokens.empty()) return;
  add(tokens[0], std::move(text));
  blank(tokens.slice(1));
}

void Edits::blank(Tokens tokens) {
  for (const Token& token : tokens) add(token, " ");
}

void Edits::append(const Token& token, std::string text) {
  add({.text = token.text.substr(token.text.size()), .file = token.file}, std::move(text));
}

Source Edits::applied_to(const Source& source) const {
  Source edited = source;
  for (std::uint32_t i = 0; i < source.files.size(); ++i) edited.files[i].text = applied_to(source.files[i].text, i);
  return edited;
}

std::string Edits::applied_to(std::string_view text, std::uint32_t file) const {
  if (file >= by_file_.size()) return std::string(text);
  std::string result;
  std::size_t done = 0;
  for (const auto& [start, edit] : by_file_[file]) {
    const auto& [before, after] = edit;
    const auto offset = static_cast<std::size_t>(start - text.data());
    result.append(text.substr(done, offset - done)).append(after);
    for (std::size_t i = 1; i < before.size(); ++i) {
      if (before[i] == '\n') result += before[i - 1] == '\\' ? "\\\n" : "\n";
    }
    done = offset + before.size();
  }
  return result.append(text.substr(done));
}

}  // namespace lt::cxx
