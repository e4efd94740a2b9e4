#include "drivers/cuda/cpp_names.hpp"

#include <algorithm>

namespace lt {
namespace {

int nesting_of(char c) { return c == '<' || c == '(' || c == '[' ? 1 : c == '>' || c == ')' || c == ']' ? -1 : 0; }

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    const char c = at < list.size() ? list[at] : ',';
    depth += nesting_of(c);
    if (c != ',' || depth > 0) continue;
    if (std::string item = trimmed(list.substr(start, at - start)); !item.empty()) items.push_back(std::move(item));
    start = at + 1;
  }
  return items;
}

// Where the bracket that ends `text` opens.
std::size_t first_configs(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += nesting_of(text[at]);
    if (depth == 0) return at;
  }
  return 0;
}

std::vector<std::string> last_list(std::string_view text) {
  const std::size_t opening = first_configs(text);
  return split_list(text.substr(opening + 1, text.size() - opening - 2));
}

bool erase_first(std::string& text, std::string_view part) {
  const std::size_t at = text.find(part);
  if (at != std::string::npos) text.erase(at, part.size());
  return at != std::string::npos;
}

}  // namespace

std::vector<std::string> template_arguments(std::string_view type) {
  return type.ends_with('>') ? last_list(type) : std::vector<std::string>();
}

FunctionName split_function(std::string_view spelling) {
  FunctionName function{.name = trimmed(spelling)};
  if (function.name.ends_with(')')) {
    function.parameters = last_list(function.name);
    function.name = trimmed(function.name.substr(0, first_configs(function.name)));
  }
  if (function.name.starts_with("void ")) erase_first(function.name, "void ");
  while (erase_first(function.name, "(anonymous namespace)::")) {
  }
  return function;
}

std::string unqualified(std::string type) {
  while (erase_first(type, " const") || erase_first(type, " volatile") || erase_first(type, " restrict")) {
  }
  return type;
}

std::string last_part(std::string_view name) { return std::string(name.substr(name.rfind(':') + 1)); }

std::string element_name(std::string_view type) {
  const std::string name = split_function(type).name;
  const std::size_t first = name.starts_with("const ") ? name.find(' ') + 1 : 0;
  return name.substr(first, name.find_first_of("*[< ", first) - first);
}

std::string usual_spelling(std::string type) {
  erase_first(type, " restrict");
  const bool is_simple = type.find('<') == std::string::npos && type.find(" const") < type.find('*');
  return is_simple && erase_first(type, " const") ? "const " + type : type;
}

bool points_to_const(std::string_view type) {
  const std::string_view target = type.substr(0, type.rfind('*'));
  return target.ends_with(" const") || (target.starts_with("const ") && !target.ends_with('*')) ||
         type.find(" const (*") != std::string_view::npos;
}

}  // namespace lt
