#include <nlohmann/json.hpp>

#include <istream>
#include <set>
#include <utility>

#include "drivers/system/files.hpp"
#include "drivers/system/gzip.hpp"
#include "tuner/formats/json_file.hpp"

namespace lt {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_json_depth = 32;
// In a file's head, one record or one line. A part takes a hundred times the memory of its text.
constexpr std::size_t max_parts = 250'000;

// Feeds text to the parser, which says nothing of lines but in its errors.
class Cursor : public std::streambuf {
 public:
  explicit Cursor(std::string_view text) : counted_(const_cast<char*>(text.data())) {
    setg(counted_, counted_, counted_ + text.size());
  }

  // The last character read does not count, since the parser looks one past a number.
  int line() {
    for (; counted_ + 1 < gptr(); ++counted_) line_ += *counted_ == '\n' ? 1 : 0;
    return line_;
  }

 private:
  char* counted_;
  int line_ = 1;
};

// Makes a Document of the parser's events. A `location` with a line is that of every part.
class Builder {
 public:
  using Take = std::function<void(const Document&)>;

  // With `take`, records go to it and not into the document.
  Builder(std::string_view text, Location location, Take take = {})
      : cursor_(text), size_(text.size()), location_(std::move(location)), take_(std::move(take)) {}

  // Empty after an error, unless that is only an early end of a file.
  std::optional<Document> build() {
    std::istream stream(&cursor_);
    if (Json::sax_parse(stream, this)) return std::move(root_);
    if (!take_ || !ended_early || open_.empty()) return std::nullopt;
    open_.resize(std::min<std::size_t>(open_.size(), 2));
    while (!open_.empty()) close();
    return std::move(root_);
  }

  bool null() { return key_.clear(), true; }
  bool boolean(bool truth) { return add(truth); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) {
    return std::in_range<std::int64_t>(number) ? add(number) : add(static_cast<double>(number));
  }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(const std::string& text) { return add(text); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Document::Kind::table); }
  bool start_array(std::size_t /*size*/) { return open(Document::Kind::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    key_ = name;
    if (holds_records() || open_.back().keys.insert(name).second) return true;
    refuse(here(), "the key '{}' is given twice; keep one", name);
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& exception) {
    ended_early = position > size_;
    const std::string_view text = exception.what();
    error = text.substr(text.find("] ") + 2);
    return false;
  }

  bool ended_early = false;
  std::string error;

 private:
  struct Open {
    Document document;
    std::string key;
    std::set<std::string> keys;
  };

  Location here() { return location_.line > 0 ? location_ : Location{location_.file, cursor_.line()}; }

  bool holds_records() const {
    if (take_ && open_.size() == 1) return open_.back().document.kind() == Document::Kind::array;
    return take_ && open_.size() == 2 && (open_.back().key == "results" || open_.back().key == "cache");
  }

  Document placed(Document part) {
    if (++parts_ > max_parts) refuse(here(), "this holds more than {}", counted(max_parts, "value"));
    if (holds_records()) parts_of_head_ = parts_ - 1;
    const std::string outer = open_.empty() ? "" : open_.back().document.path();
    part.place(here(), outer.empty() || key_.empty() ? outer + key_ : outer + "." + key_);
    return part;
  }

  bool add(Document value) {
    value = placed(std::move(value));
    return adopt(std::exchange(key_, ""), std::move(value));
  }

  bool open(Document::Kind kind) {
    if (open_.size() == max_json_depth) refuse(here(), "objects and lists nest more than {} deep", max_json_depth);
    open_.push_back({placed(Document(kind)), std::exchange(key_, "")});
    return true;
  }

  bool close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    return adopt(std::move(closed.key), std::move(closed.document));
  }

  bool adopt(std::string key, Document part) {
    if (open_.empty()) {
      root_ = std::move(part);
    } else if (holds_records()) {
      take_(Document().set(std::move(key), std::move(part)).entries().front());
      parts_ = parts_of_head_;
    } else {
      open_.back().document.set(std::move(key), std::move(part));
    }
    return true;
  }

  Cursor cursor_;
  std::size_t size_;
  Location location_;
  Take take_;
  std::vector<Open> open_;
  std::string key_;
  std::size_t parts_ = 0;
  std::size_t parts_of_head_ = 0;
  std::optional<Document> root_;
};

std::size_t non_number_length(std::string_view text) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (text.front() == word.front() && text.starts_with(word)) return word.size();
  }
  return 0;
}

std::size_t block_comment_length(std::string_view text) {
  const std::size_t end = text.find("*/", 2);
  return end != std::string_view::npos ? end + 2 : text.size();
}

// People add comments as in C++, and Python writes NaN and Infinity. JSON has neither.
std::string as_strict_json(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  bool in_string = false;
  while (!text.empty()) {
    if (!in_string && text.starts_with("//")) {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
      continue;
    }
    if (!in_string && text.starts_with("/*")) {
      const std::string_view comment = text.substr(0, block_comment_length(text));
      plain.append(static_cast<std::size_t>(std::ranges::count(comment, '\n')), '\n');  // errors name the line
      text.remove_prefix(comment.size());
      continue;
    }
    const char next = text.front();
    const std::size_t word = in_string ? 0 : non_number_length(text);
    const std::string_view piece = text.substr(0, word > 0 ? word : in_string && next == '\\' ? 2 : 1);
    plain += word > 0 ? "null" : piece;
    in_string = in_string != (next == '"');
    text.remove_prefix(piece.size());
  }
  return plain;
}

std::string_view json_advice_for(std::string_view error) {
  const auto says = [&](std::string_view words) { return error.find(words) != std::string_view::npos; };
  if (says("unexpected ']'; expected '['") || says("unexpected '}'; expected string"))
    return "; JSON allows no comma after the last item";
  return error.ends_with("#'") || says("#'; expected") ? "; a comment starts with //, not with #" : "";
}

Json convert(const Document& document) {
  if (document.kind() == Document::Kind::table) {
    Json object = Json::object();
    for (const Document& entry : document.entries()) object[entry.key()] = convert(entry);
    return object;
  }
  if (document.kind() == Document::Kind::array) {
    Json array = Json::array();
    for (const Document& item : document.items()) array.push_back(convert(item));
    return array;
  }
  const Value value = document.value();
  if (const auto* integer = value.get_if<std::int64_t>()) return *integer;
  if (const auto* real = value.get_if<double>()) return *real;
  if (const auto* truth = value.get_if<bool>()) return *truth;
  return document.text();
}

}  // namespace

std::optional<Document> parse_json(std::string_view text, const Location& location) {
  return Builder(text, location).build();
}

std::string to_json(const Document& document, int indent) {
  return convert(document).dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

JsonFile::JsonFile(std::string_view bytes, std::string name)
    : name_(std::move(name)), text_(as_strict_json(read_text(is_gzip(bytes) ? gunzip(bytes, name_) : bytes, name_))) {
  // After a power cut, what was not yet on the disk reads as zeros.
  text_.resize(text_.find_last_not_of('\0') + 1);
  Builder builder(text_, {name_}, [](const Document&) {});
  std::optional<Document> head = builder.build();
  if (!head && !builder.error.empty())
    refuse({name_}, "not valid JSON: {:.300}{}", builder.error, json_advice_for(builder.error));
  if (!head || head->kind() != Document::Kind::table) refuse({name_}, "this JSON is not an object");
  head_ = *std::move(head);
  is_cut_off_ = builder.ended_early;
}

void JsonFile::read_records(const std::function<void(const Document&)>& take) const {
  Builder(text_, {name_}, take).build();
}

void read_json_list(std::string_view bytes, const std::string& name, const std::function<void(const Document&)>& take) {
  Builder builder(read_text(bytes, name), {name}, take);
  const std::optional<Document> list = builder.build();
  if (!builder.error.empty()) refuse({name}, "not valid JSON: {:.300}", builder.error);
  if (!list || list->kind() != Document::Kind::array) refuse({name}, "this JSON is not a list");
}

bool looks_like_json(std::string_view bytes) {
  constexpr std::string_view blanks = " \t\r\n\xef\xbb\xbf";
  std::size_t start = bytes.find_first_not_of(blanks);
  while (start != std::string_view::npos && bytes[start] == '/') {
    const std::string_view rest = bytes.substr(start);
    start = bytes.find_first_not_of(
        blanks, rest.starts_with("/*") ? start + block_comment_length(rest) : bytes.find_first_of("\r\n", start));
  }
  return is_gzip(bytes) || (start != std::string_view::npos && bytes[start] == '{');
}

}  // namespace lt
