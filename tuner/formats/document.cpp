#include "tuner/formats/document.hpp"

#include <algorithm>
#include <utility>

namespace lt {

Document::Document(const Value& value) : kind_(Kind::value) {
  if (const auto* list = value.get_if<List>()) {
    kind_ = Kind::array;
    items_.assign(list->begin(), list->end());
  } else {
    value_ = value;
  }
}

Document::Document(const Bindings& bindings) {
  for (const auto& [name, value] : bindings) set(name, value);
}

Document& Document::set(std::string key, Document part) {
  part.key_ = std::move(key);
  items_.push_back(std::move(part));
  return *this;
}

Document& Document::place(Location location, std::string path) {
  location_ = std::move(location);
  // Only messages use it, and every item of a list holds a copy.
  constexpr std::size_t most_path_bytes = 100;
  path_ = path.size() > most_path_bytes ? path.substr(0, most_path_bytes) + "..." : std::move(path);
  return *this;
}

std::span<const Document> Document::entries() const {
  if (kind_ != Kind::table) wrong_type("a table");
  return items_;
}

std::span<const Document> Document::items() const {
  return kind_ == Kind::array ? std::span(items_) : std::span(this, 1);
}

const Document* Document::find(std::string_view key) const {
  const auto all = entries();
  const auto found = std::ranges::find(all, key, &Document::key);
  return found == all.end() ? nullptr : &*found;
}

const Document& Document::at(std::string_view key) const {
  const Document* part = find(key);
  if (part == nullptr) refuse(location_, "'{}{}{}' is missing", path_, path_.empty() ? "" : ".", key);
  return *part;
}

const Document& Document::only(const std::vector<std::string>& keys) const {
  for (const Document& entry : entries()) {
    if (std::ranges::count(keys, entry.key()) > 0) continue;
    const std::string near = did_you_mean(entry.key(), keys);
    refuse(entry.location(), "unknown key '{}'{}", entry.path(),
           near.empty() ? "; the keys here are " + join(keys, ", ") : near);
  }
  return *this;
}

Value Document::value() const {
  if (kind_ == Kind::table) wrong_type("a value");
  if (kind_ == Kind::value) return value_;
  List list;
  for (const Document& item : items_) list.push_back(item.value());
  return {std::move(list)};
}

Bindings Document::bindings() const {
  Bindings all;
  for (const Document& entry : entries()) all.push_back({entry.key(), entry.value()});
  return all;
}

const std::string& Document::text() const {
  if (!is_text()) wrong_type("text in quotes");
  return std::get<std::string>(value_.data);
}

std::vector<std::string> Document::texts() const {
  std::vector<std::string> all;
  for (const Document& item : items()) all.push_back(item.text());
  return all;
}

bool Document::truth() const {
  if (value_.get_if<bool>() == nullptr) wrong_type("true or false");
  return std::get<bool>(value_.data);
}

double Document::number() const {
  if (const auto* real = value_.get_if<double>()) return *real;
  if (kind_ != Kind::value || value_.get_if<std::int64_t>() == nullptr) wrong_type("a number");
  return static_cast<double>(integer());
}

std::int64_t Document::integer() const {
  if (kind_ != Kind::value || value_.get_if<std::int64_t>() == nullptr) wrong_type("an integer");
  return std::get<std::int64_t>(value_.data);
}

int Document::small_integer() const {
  if (!std::in_range<int>(integer())) wrong_type("a 32-bit integer");
  return static_cast<int>(integer());
}

void Document::wrong_type(std::string_view wanted) const {
  const std::string given = kind_ == Kind::value ? to_string(value_) : kind_ == Kind::array ? "a list" : "a table";
  refuse(location_, "'{}' takes {}, not {}", path_, wanted, given);
}

void check_format(const Document& format, int newest, std::string_view what) {
  if (format.integer() < 1) format.wrong_type("a version from 1");
  if (format.integer() > newest) {
    refuse(format.location(), "this {} has format {}, and this launchtune reads up to format {}; upgrade launchtune",
           what, format.integer(), newest);
  }
}

}  // namespace lt
