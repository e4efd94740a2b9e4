#include <toml++/toml.h>

#include <algorithm>
#include <cctype>

#include "tuner/formats/document.hpp"

namespace lt {
namespace {

constexpr std::size_t max_file_bytes = 16 << 20;
constexpr int max_dots_in_line = 10'000;
constexpr int max_toml_depth = 32;

// toml++ follows a dotted key by recursion, and has no limit of its own on that.
void check_limits(std::string_view text, const std::string& file) {
  if (text.size() > max_file_bytes) refuse({file}, "the file is larger than {}", bytes_text(max_file_bytes));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) refuse({file}, "this is UTF-16; save it as UTF-8");
  int line = 1;
  int dots = 0;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    dots = c == '\n' ? 0 : dots + (c == '.' ? 1 : 0);
    if (dots > max_dots_in_line) refuse({file, line}, "the line has more than {}", counted(max_dots_in_line, "dot"));
  }
}

Location location_of(const toml::source_region& region, const std::string& file) {
  return {file, static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)};
}

Document convert(const toml::node& node, const Location& location, const std::string& path, int depth) {
  if (depth > max_toml_depth) refuse(location, "tables and lists nest more than {} deep", max_toml_depth);
  Document document;
  if (const toml::table* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, part] : *table) entries.emplace_back(&key, &part);
    std::ranges::sort(entries,
                      [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [key, part] : entries) {
      const std::string name(key->str());
      const std::string inner_path = path.empty() ? name : fmt::format("{}.{}", path, name);
      document.set(name, convert(*part, location_of(key->source(), location.file), inner_path, depth + 1));
    }
  } else if (const toml::array* array = node.as_array()) {
    document = Document(Document::Kind::array);
    for (const toml::node& item : *array) {
      document.push(convert(item, location_of(item.source(), location.file), path, depth + 1));
    }
  } else if (node.is_integer()) {
    document = node.as_integer()->get();
  } else if (node.is_floating_point()) {
    document = node.as_floating_point()->get();
  } else if (node.is_boolean()) {
    document = node.as_boolean()->get();
  } else if (node.is_string()) {
    document = node.as_string()->get();
  } else {
    refuse(location, "'{}' is a date or a time; put it in quotes to make it text", path);
  }
  document.place(location, path);
  return document;
}

std::string key_text(const std::string& key) {
  const auto is_bare = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_' || c == '-'); };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : in_quotes(key);
}

std::string inline_text(const Document& document);

std::string assignment(const Document& entry) { return key_text(entry.key()) + " = " + inline_text(entry); }

std::string inline_text(const Document& document) {
  if (document.kind() == Document::Kind::value) return to_string(document.value());
  if (document.kind() == Document::Kind::array) return "[" + join(document.items(), ", ", inline_text) + "]";
  return document.entries().empty() ? "{}" : "{ " + join(document.entries(), ", ", assignment) + " }";
}

bool is_section_list(const Document& entry) {
  return entry.kind() == Document::Kind::array && !entry.items().empty() &&
         entry.items().front().kind() == Document::Kind::table;
}

}  // namespace

Document parse_toml(std::string_view text, const std::string& file) {
  check_limits(text, file);
  try {
    return convert(toml::parse(text), {file}, "", 0);
  } catch (const toml::parse_error& error) {
    refuse(location_of(error.source(), file), "not valid TOML: {}", error.description());
  }
}

std::string to_toml(const Document& table) {
  std::string head;
  std::string sections;
  for (const Document& entry : table.entries()) {
    if (!is_section_list(entry)) {
      head += assignment(entry) + "\n";
      continue;
    }
    for (const Document& section : entry.items()) {
      sections += fmt::format("\n[[{}]]\n{}\n", key_text(entry.key()), join(section.entries(), "\n", assignment));
    }
  }
  return head + sections;
}

}  // namespace lt
