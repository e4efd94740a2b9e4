#include <algorithm>
#include <optional>
#include <utility>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/ptx/module.hpp"

namespace lt::ptx {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr int max_scope_depth = 64;
constexpr std::size_t nowhere = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(spaces);
  return first == nowhere ? std::string_view() : text.substr(first, text.find_last_not_of(spaces) + 1 - first);
}

// After the string that opens at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

// Comments become spaces, and every line keeps its number.
std::string without_comments(std::string_view source) {
  std::string text(source.substr(0, source.find('\0')));
  for (std::size_t at = text.find_first_of("/\""); at != nowhere; at = text.find_first_of("/\"", at)) {
    if (text[at] == '"') {
      at = end_of_string(text, at);
    } else if (text[at + 1] != '/' && text[at + 1] != '*') {
      ++at;
    } else {
      const bool is_line = text[at + 1] == '/';
      const std::size_t close = text.find(is_line ? "\n" : "*/", at + 2);
      for (const std::size_t end = close == nowhere ? text.size() : close + (is_line ? 0 : 2); at < end; ++at) {
        if (text[at] != '\n') text[at] = ' ';
      }
    }
  }
  return text;
}

// At the commas outside all brackets.
std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  items.reserve(static_cast<std::size_t>(std::ranges::count(text, ',')) + 1);
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    depth += letter == '(' || letter == '[' || letter == '{'   ? 1
             : letter == ')' || letter == ']' || letter == '}' ? -1
                                                               : 0;
    if (letter != ',' || depth != 0) continue;
    items.emplace_back(trimmed(text.substr(start, at - start)));
    start = at + 1;
  }
  if (const std::string_view last = trimmed(text.substr(start)); !last.empty() || !items.empty())
    items.emplace_back(last);
  return items;
}

class Parser {
 public:
  explicit Parser(std::string_view source) : storage_(without_comments(source)), text_(storage_) {}

  Module module() {
    Module module;
    std::size_t verbatim_from = 0;
    if (!skip_spaces() || word() != ".version") stop("PTX starts with .version");
    while (skip_spaces()) {
      const std::size_t start = at_;
      if (ends_with_its_line(word())) {
        take_line();
      } else if (word() == ".section") {
        take_until("}");
        ++at_;
      } else if (std::optional<Function> function = function_or_declaration(module)) {
        function->text_before = text_.substr(verbatim_from, start - verbatim_from);
        module.functions.push_back(*std::move(function));
        verbatim_from = at_;
      }
    }
    module.text_after = text_.substr(verbatim_from);
    return module;
  }

  // Up to the brace that closes a function, or else to the end of the text.
  std::vector<Statement> statements(bool is_in_function) {
    std::vector<Statement> body;
    int depth = 0;
    while (skip_spaces()) {
      const char first = text_[at_];
      if (first != '{' && first != '}') {
        body.push_back(statement());
        continue;
      }
      ++at_;
      depth += first == '{' ? 1 : -1;
      if (depth < 0 && is_in_function) return body;
      if (depth < 0) stop("this brace closes nothing");
      if (depth > max_scope_depth) stop(fmt::format("braces nest more than {} deep", max_scope_depth));
      body.push_back({first == '{' ? Statement::Kind::open_scope : Statement::Kind::close_scope});
    }
    if (is_in_function || depth > 0) stop("a brace is never closed");
    return body;
  }

 private:
  [[noreturn]] void stop(std::string_view reason) const {
    refuse({"PTX", 1 + static_cast<int>(std::ranges::count(text_.substr(0, at_), '\n'))}, "{}", reason);
  }

  static bool ends_with_its_line(std::string_view directive) {
    return directive == ".version" || directive == ".target" || directive == ".address_size" || directive == ".file" ||
           directive == ".loc";
  }

  // False at the end of the text.
  bool skip_spaces() { return (at_ = std::min(text_.find_first_not_of(spaces, at_), text_.size())) < text_.size(); }

  // A name, a directive, or an opcode with its modifiers.
  std::string_view word() const {
    std::size_t end = at_;
    while (end < text_.size()) {
      const char letter = text_[end];
      if (letter == ':' && text_.substr(end, 2) == "::") {
        end += 2;
      } else if (is_name_character(letter) || letter == '.') {
        ++end;
      } else {
        break;
      }
    }
    return text_.substr(at_, end - at_);
  }

  std::string_view take_word() {
    const std::string_view taken = word();
    if (taken.empty()) stop("this is not PTX");
    at_ += taken.size();
    skip_spaces();
    return taken;
  }

  std::string_view take_line() {
    const std::size_t start = std::exchange(at_, std::min(text_.find('\n', at_), text_.size()));
    return trimmed(text_.substr(start, at_ - start));
  }

  // It stops at one of `ends`, outside strings.
  std::string_view take_until(std::string_view ends) {
    const std::size_t start = at_;
    while (at_ < text_.size() && std::ranges::find(ends, text_[at_]) == ends.end())
      at_ = text_[at_] == '"' ? end_of_string(text_, at_) : at_ + 1;
    if (at_ == text_.size()) {
      at_ = start;
      stop(fmt::format("'{}' is missing after this", ends.front()));
    }
    return trimmed(text_.substr(start, at_ - start));
  }

  bool take(char letter) {
    if (!skip_spaces() || text_[at_] != letter) return false;
    ++at_;
    skip_spaces();
    return true;
  }

  std::optional<Function> function_or_declaration(Module& module) {
    const std::size_t start = at_;
    if (!word().starts_with('.')) stop("this is neither a function nor a declaration");
    while (word() == ".visible" || word() == ".extern" || word() == ".weak" || word() == ".common") take_word();
    if (word() != ".entry" && word() != ".func") {
      at_ = start;
      for (const Variable& variable : variables_of(take_until(";"))) module.variables[variable.name] = variable;
      ++at_;
      return std::nullopt;
    }
    Function function{.is_kernel = take_word() == ".entry"};
    if (word() == ".attribute") take_word();
    // The attribute's argument, and the result.
    while (take('(')) {
      take_until(")");
      while (take(')')) {
      }
    }
    function.opening = trimmed(text_.substr(start, at_ - start));
    function.name = take_word();
    if (take('(')) {
      for (const std::string& declaration : split_list(take_until(")"))) {
        std::vector<Variable> declared = variables_of(declaration);
        if (declared.size() != 1) stop("a parameter needs one name");
        function.parameters.push_back(std::move(declared.front()));
      }
      take(')');
    }
    const std::size_t directives_start = at_;
    while (take_until("{;").ends_with('"') && take(';')) {  // a .pragma has a semicolon of its own
    }
    function.directives = trimmed(text_.substr(directives_start, at_ - directives_start));
    if (text_[at_++] == ';') return std::nullopt;
    function.body = statements(true);
    return function;
  }

  Statement statement() {
    if (text_[at_] == '.' && ends_with_its_line(word())) {
      const std::string_view line = take_line();
      if (line.find(';') != std::string_view::npos) stop("an instruction shares its line with a .loc");
      return {Statement::Kind::directive, std::string(line)};
    }
    Statement found;
    if (text_[at_] == '.') {
      found = {Statement::Kind::directive, std::string(take_until(";"))};
    } else {
      if (take('@')) {
        found.guard = take('!') ? "!" : "";
        found.guard += take_word();
      }
      found.head = take_word();
      if (found.guard.empty() && take(':')) return {Statement::Kind::label, found.head};
      while (word().starts_with('.')) found.head += take_word();  // inline assembly may set its modifiers apart
      found.operands = split_list(take_until(";"));
    }
    ++at_;
    return found;
  }

  std::string storage_;
  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

Module parse(std::string_view text) {
  if (text.size() > max_ptx_bytes)
    refuse({"PTX"}, "it has {}, and the limit is {}", bytes_text(text.size()), bytes_text(max_ptx_bytes));
  return Parser(text).module();
}

std::vector<Statement> parse_statements(std::string_view text) { return Parser(text).statements(false); }

}  // namespace lt::ptx
