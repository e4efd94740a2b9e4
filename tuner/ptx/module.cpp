#include "tuner/ptx/module.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <set>
#include <utility>

#include "drivers/system/text.hpp"

namespace lt::ptx {
namespace {

bool is_name_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$' || letter == '%';
}

bool has_dotted_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word, 1); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if (text[at - 1] == '.' && (end == text.size() || !is_name_character(text[end]))) return true;
  }
  return false;
}

std::size_t number_at(std::string_view text) {
  std::size_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

}  // namespace

bool Statement::has_modifier(std::string_view name) const { return has_dotted_word(head, name); }

bool Statement::is_plain_global(std::string_view name) const {
  const auto allowed =
      std::ranges::count_if(std::array{"nc", "v2", "v4"}, [&](const char* each) { return has_modifier(each); });
  return is(name) && has_modifier("global") && std::ranges::count(head, '.') == 2 + allowed;
}

bool Variable::is_in(std::string_view space) const {
  return has_dotted_word(std::string_view(declaration).substr(0, declaration.find('=')), space);
}

const Function* Module::find(std::string_view name) const {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found != functions.end() ? &*found : nullptr;
}

Function* Module::find(std::string_view name) { return const_cast<Function*>(std::as_const(*this).find(name)); }

const Variable* Module::find_variable(std::string_view name) const {
  const auto found = variables.find(name);
  return found != variables.end() ? &found->second : nullptr;
}

std::vector<Variable> declared_by(const Statement& statement) {
  const auto is_in = [&](std::string_view space) { return statement.head.starts_with(space); };
  const bool declares =
      statement.kind == Statement::Kind::directive &&
      std::ranges::any_of(std::array{".reg", ".param", ".local", ".shared", ".const", ".global"}, is_in);
  return declares ? variables_of(statement.head) : std::vector<Variable>();
}

std::size_t bytes_of_type(std::string_view type) {
  if (type == "bf16") return 2;
  if (type == "f16x2" || type == "bf16x2") return 4;
  const bool is_plain = type.size() > 1 && std::string_view("bsuf").find(type.front()) != std::string_view::npos &&
                        type.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return is_plain ? number_at(type.substr(1)) / 8 : 0;
}

std::vector<std::string_view> names_in(std::string_view operand) {
  std::vector<std::string_view> names;
  for (std::size_t at = 0; at < operand.size();) {
    std::size_t end = at;
    while (end < operand.size() && (is_name_character(operand[end]) || operand[end] == '.')) ++end;
    const std::string_view word = operand.substr(at, end - at);
    if (!word.empty() && word != "_" && word.front() != '.' &&
        std::isdigit(static_cast<unsigned char>(word.front())) == 0)
      names.push_back(word);
    at = end + 1;
  }
  return names;
}

std::string with_names(std::string_view text, const std::function<std::string(std::string_view)>& replacement) {
  std::string result;
  const char* done = text.begin();
  for (const std::string_view name : names_in(text)) {
    result.append(done, name.begin()).append(replacement(name));
    done = name.end();
  }
  return result.append(done, text.end());
}

std::optional<std::uint64_t> integer_in(std::string_view operand) {
  const bool is_negative = operand.starts_with('-');
  operand.remove_prefix(is_negative ? 1 : 0);
  const bool is_hex = operand.starts_with("0x");
  if (!is_hex && operand.size() > 1 && operand.front() == '0') return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(operand.begin() + (is_hex ? 2 : 0), operand.end(), number, is_hex ? 16 : 10);
  return error == std::errc() && end == operand.end() ? std::optional(is_negative ? -number : number) : std::nullopt;
}

std::optional<Address> address_in(std::string_view operand) {
  const std::vector<std::string_view> names = names_in(operand);
  if (names.size() != 1 || !operand.starts_with('[')) return std::nullopt;
  std::string rest(operand.begin() + 1, names.front().begin());
  rest.append(names.front().end(), operand.end());
  std::erase_if(rest, [](char letter) { return letter == ' ' || letter == '\t'; });
  if (rest == "]") return Address{names.front()};
  const auto offset =
      rest.starts_with('+') && rest.ends_with(']') ? integer_in(rest.substr(1, rest.size() - 2)) : std::nullopt;
  return offset ? std::optional(Address{names.front(), *offset}) : std::nullopt;
}

std::vector<Variable> variables_of(std::string_view declaration) {
  const std::string_view text = declaration.substr(0, declaration.find('='));
  std::vector<Variable> variables;
  std::size_t element_bytes = 0;
  std::size_t lanes = 1;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at + 1;
    while (end < text.size() && is_name_character(text[end])) ++end;
    const std::string_view word = text.substr(at, end - at);
    if (word.front() == '.') {
      if (const std::size_t bytes = bytes_of_type(word.substr(1))) element_bytes = bytes;
      if (word == ".v2" || word == ".v4" || word == ".v8") lanes = number_at(word.substr(2));
      if (word == ".attribute") end = std::min(text.find(')', end), text.size());
    } else if (word.front() == '[' && !variables.empty()) {
      variables.back().bytes *= number_at(word.substr(1));
    } else if (word.front() == '<' && !variables.empty()) {
      variables.back().name.append(word).append(">");
    } else if (!is_name_character(word.front())) {
      end = at + 1;
    } else if (std::isdigit(static_cast<unsigned char>(word.front())) == 0) {
      variables.push_back({std::string(word), std::string(text), element_bytes * lanes});
    }
    at = end;
  }
  if (!variables.empty()) variables.front().declaration = declaration;
  return variables;
}

Module without_other_kernels(Module module, std::string_view kernel) {
  std::set<std::string, std::less<>> named{std::string(kernel)};
  const auto add = [&](std::string_view text) {
    for (const std::string_view name : names_in(text)) {
      if (!name.starts_with('%')) named.emplace(name);
    }
  };

  for (const Function& function : module.functions) {
    add(function.text_before);
    for (const Statement& statement : function.body) std::ranges::for_each(statement.operands, add);
  }
  add(module.text_after);
  std::string text;
  std::vector<Function> kept;
  for (Function& function : module.functions) {
    text += function.text_before;
    if (function.is_kernel && !named.contains(function.name)) continue;
    function.text_before = std::exchange(text, "");
    kept.push_back(std::move(function));
  }
  module.functions = std::move(kept);
  module.text_after.insert(0, text);
  return module;
}

void replace_statements(Function& function, const Replacements& replacements) {
  std::vector<Statement> body;
  for (Statement& statement : function.body) {
    if (const auto found = replacements.find(&statement); found != replacements.end()) {
      body.insert(body.end(), found->second.begin(), found->second.end());
    } else {
      body.push_back(std::move(statement));
    }
  }
  function.body = std::move(body);
}

std::string to_string(const Statement& statement) {
  switch (statement.kind) {
    case Statement::Kind::label: return statement.head + ":";
    case Statement::Kind::open_scope: return "{";
    case Statement::Kind::close_scope: return "}";
    case Statement::Kind::directive:
      return statement.head.starts_with(".loc ") || statement.head.starts_with(".loc\t") ||
                     statement.head.starts_with(".file")
                 ? statement.head
                 : statement.head + ";";
    case Statement::Kind::instruction: break;
  }
  return fmt::format("{}{} {};", statement.guard.empty() ? "" : "@" + statement.guard + " ", statement.head,
                     join(statement.operands, ", "));
}

std::string to_string(const Module& module) {
  std::string text;
  for (const Function& function : module.functions) {
    text += fmt::format("{}{} {}(\n{}\n)\n{}\n{{\n", function.text_before, function.opening, function.name,
                        join(function.parameters, ",\n", &Variable::declaration), function.directives);
    for (const Statement& statement : function.body) text.append(to_string(statement)).append("\n");
    text += "}\n";
  }
  return text + module.text_after;
}

}  // namespace lt::ptx
