#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/system/enum_names.hpp"
#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/expression/value.hpp"

namespace lt {

// A TOML or JSON document, or a part of one. Tables keep the file's order, and each part knows where it stands.
// The readers refuse a part of the wrong type, by its place and its dotted path.
class Document {
 public:
  enum class Kind : std::uint8_t { table, array, value };

  Document() = default;
  explicit Document(Kind kind) : kind_(kind) {}

  // Implicit, so that `set` takes plain values.
  Document(const Value& value);
  Document(const Bindings& bindings);
  Document(bool truth) : Document(Value{truth}) {}
  Document(double number) : Document(Value{number}) {}
  Document(std::integral auto number) : Document(Value{static_cast<std::int64_t>(number)}) {}
  Document(const char* text) : Document(Value{std::string(text)}) {}
  Document(std::string_view text) : Document(Value{std::string(text)}) {}
  Document(const std::string& text) : Document(Value{text}) {}
  Document(NamedEnum auto word) : Document(to_string(word)) {}
  template <class Item>
  Document(const std::vector<Item>& items) : kind_(Kind::array), items_(items.begin(), items.end()) {}

  Document& set(std::string key, Document part);
  template <class T>
  Document& set(std::string key, const std::optional<T>& part) {
    return part ? set(std::move(key), Document(*part)) : *this;
  }
  Document& push(Document part) { return set("", std::move(part)); }
  Document& place(Location location, std::string path);

  Kind kind() const { return kind_; }
  const std::string& key() const { return key_; }
  const std::string& path() const { return path_; }
  const Location& location() const { return location_; }
  bool is_text() const { return kind_ == Kind::value && value_.get_if<std::string>() != nullptr; }

  std::span<const Document> entries() const;
  // A lone value counts as a list of one.
  std::span<const Document> items() const;
  const Document* find(std::string_view key) const;
  const Document& at(std::string_view key) const;
  // Refuses any other key.
  const Document& only(const std::vector<std::string>& keys) const;

  Value value() const;
  Bindings bindings() const;
  const std::string& text() const;
  std::vector<std::string> texts() const;
  bool truth() const;
  double number() const;
  std::int64_t integer() const;
  int small_integer() const;

  template <NamedEnum Enum>
  Enum word() const {
    if (const std::optional<Enum> found = enum_from_name<Enum>(text())) return *found;
    wrong_type("one of " + join(all_enum_names<Enum>(), ", ", in_quotes));
  }

  // Sets `target` through `reader` if there is such a key.
  void read(std::string_view key, auto& target, auto reader) const {
    if (const Document* part = find(key)) target = std::invoke(reader, *part);
  }

  [[noreturn]] void wrong_type(std::string_view wanted) const;

 private:
  Kind kind_ = Kind::table;
  std::string key_;
  std::string path_;
  Location location_;
  Value value_;
  std::vector<Document> items_;
};

// Refuses a `format` above `newest`. `what` is the kind of file.
void check_format(const Document& format, int newest, std::string_view what);

Document parse_toml(std::string_view text, const std::string& file);
// Arrays of tables at the top become [[sections]]; everything deeper is written inline.
std::string to_toml(const Document& table);

// Empty if it is not JSON. Nulls are left out.
std::optional<Document> parse_json(std::string_view text, const Location& location);
std::string to_json(const Document& document, int indent = -1);

}  // namespace lt
