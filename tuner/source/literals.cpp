#include "tuner/source/device_code.hpp"

#include <optional>

namespace lt::cxx {
namespace {

struct Number {
  bool is_real = false;
  bool is_decimal = false;
  std::string_view suffix;
};

// One literal, perhaps with a sign and in parentheses.
std::optional<Number> number_in(Tokens tokens) {
  while (tokens[0] == "(" && tokens.after(0) == tokens.size()) tokens = tokens.inside(0);
  if (tokens[0].is_any("- +")) tokens = tokens.slice(1);
  const std::string_view text = tokens[0].text;
  if (tokens.size() != 1 || tokens[0].kind != Token::Kind::number || text.find('_') != std::string_view::npos) {
    return std::nullopt;
  }
  const bool is_hex = starts_with_any(text, "0x 0X");
  const bool is_real = text.find_first_of(is_hex ? "pP" : ".eE") != std::string_view::npos;
  return Number{.is_real = is_real,
                .is_decimal = !is_hex && (is_real || text == "0" || !text.starts_with('0')),
                .suffix = text.substr(text.find_last_not_of(is_real ? "fFlL" : "uUlL") + 1)};
}

}  // namespace

std::string typed_like(const std::string& text, Tokens replaced) {
  const std::vector<Token> tokens = lex(text);
  const std::optional<Number> value = number_in(tokens);
  const std::optional<Number> model = number_in(replaced);
  if (!value || !model || !value->suffix.empty() || !text.ends_with(tokens.back().text)) return text;
  const std::string suffix(model->suffix);
  if (model->is_real) return value->is_decimal ? text + (value->is_real ? "" : ".0") + suffix : text;
  const bool would_wrap = tokens.front() == "-" && suffix.find_first_of("uU") != std::string::npos;
  return value->is_real || would_wrap ? text : text + suffix;
}

}  // namespace lt::cxx
