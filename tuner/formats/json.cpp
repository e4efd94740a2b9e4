#include <nlohmann/json.hpp>

#include "tuner/formats/document.hpp"

namespace lt {
namespace {

using Json = nlohmann::ordered_json;

constexpr int max_depth = 32;

Document convert(const Json& json, const Location& location, const std::string& path) {
  Document document(json.is_array() ? Document::Kind::array : Document::Kind::table);
  if (json.is_structured()) {
    for (auto part = json.begin(); part != json.end(); ++part) {
      if (part->is_null()) continue;
      const std::string key = json.is_array() ? "" : part.key();
      const std::string inner_path = fmt::format("{}{}{}", path, path.empty() || key.empty() ? "" : ".", key);
      document.set(key, convert(*part, location, inner_path));
    }
  } else if (json.is_number_integer()) {
    document = json.get<std::int64_t>();
  } else if (json.is_number()) {
    document = json.get<double>();
  } else if (json.is_boolean()) {
    document = json.get<bool>();
  } else if (json.is_string()) {
    document = json.get<std::string>();
  }
  document.place(location, path);
  return document;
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
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > max_depth) refuse(location, "objects and lists nest more than {} deep", max_depth);
    return true;
  };
  const Json json = Json::parse(text, limit_depth, /*allow_exceptions=*/false);
  if (json.is_discarded()) return std::nullopt;
  return convert(json, location, "");
}

std::string to_json(const Document& document, int indent) {
  return convert(document).dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace lt
