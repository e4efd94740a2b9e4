#include "tuner/formats/recording_csv.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr std::size_t max_columns = 2'000;

struct Row {
  Location location;
  std::vector<std::string> fields;
};

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// Takes a field off the front of the text, up to its separator or line end.
std::string take_field(std::string_view& text, char separator, Location& location) {
  const auto take_bare = [&] {
    const std::string_view bare = text.substr(0, text.find_first_of(std::string{separator, '\r', '\n'}));
    text.remove_prefix(bare.size());
    return trimmed(bare);
  };
  const std::size_t start = text.find_first_not_of(separator == '\t' ? " " : " \t");
  if (start == std::string_view::npos || text[start] != '"') return std::string(take_bare());

  std::string field;
  for (text.remove_prefix(start); text.starts_with('"');) {
    const std::size_t close = text.find('"', 1);
    if (close == std::string_view::npos) refuse(location, "a quote is never closed");
    field += text.substr(1, close - 1);
    text.remove_prefix(close + 1);
    if (text.starts_with('"')) field += '"';
  }
  if (!take_bare().empty()) refuse(location, "text follows a closing quote; write a quote inside a field twice");
  location.line += static_cast<int>(std::ranges::count(field, '\n'));
  return field;
}

// The next row that is not blank.
std::optional<Row> take_row(std::string_view& text, char separator, Location& location) {
  while (!text.empty()) {
    ++location.line;
    Row row{location};
    for (bool more = true; more;) {
      if (row.fields.size() == max_columns)
        refuse(location, "this row has more than {}", counted(max_columns, "field"));
      row.fields.push_back(take_field(text, separator, location));
      more = text.starts_with(separator);
      if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    }
    if (!std::ranges::all_of(row.fields, &std::string::empty)) return row;
  }
  return std::nullopt;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

// "[32, 4, 1]"
std::optional<List> parse_shape(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  List extents;
  for (text.remove_prefix(1); !text.empty();) {
    const std::size_t end = std::min(text.find(','), text.size() - 1);
    const auto extent = parse_number<std::int64_t>(trimmed(text.substr(0, end)));
    if (!extent) return std::nullopt;
    extents.emplace_back().data = *extent;
    text.remove_prefix(end + 1);
  }
  return extents;
}

// "1,024", as a spreadsheet may show it.
std::optional<std::int64_t> parse_grouped(std::string text) {
  if (text.starts_with(',')) return std::nullopt;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((text[at] == ',') != ((text.size() - at) % 4 == 0)) return std::nullopt;
  }
  std::erase(text, ',');
  return parse_number<std::int64_t>(text);
}

// Takes comments, and the line in which Excel names the separator, off the front of the text.
void skip_preamble(std::string_view& text, Location& location) {
  while (text.starts_with('#') || text.starts_with("sep=")) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (lower_case(line).find("time_ms") != std::string::npos && lower_case(line).find("status") != std::string::npos)
      return;
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    ++location.line;
  }
}

// The one that stands before the column 'status', which every recording has.
char separator_of(std::string_view text) {
  constexpr std::size_t longest_header = 1 << 20;
  const std::string head = lower_case(text.substr(0, longest_header));
  for (std::size_t at = head.find("status"); at != std::string::npos && at > 0; at = head.find("status", at + 1)) {
    const std::size_t before = head.find_last_not_of(" \"", at - 1);
    const char separator = before != std::string::npos ? head[before] : ',';
    if (separator == ',' || separator == ';' || separator == '\t') return separator;
  }
  return ',';
}

std::string with_point(const std::string& field) { return replace_all(field, ",", "."); }

// Where commas do not separate the columns, "0,5" is a half. "1,024" could be two numbers, and the file's others
// decide.
bool has_decimal_commas(const std::vector<Row>& rows, std::size_t columns) {
  const auto has = [](const std::string& field, char mark) { return field.find(mark) != std::string::npos; };
  std::optional<std::pair<Location, std::string>> comma;
  std::optional<std::pair<Location, std::string>> unclear;
  std::optional<std::pair<Location, std::string>> point;
  for (const Row& row : rows) {
    for (const std::string& field : std::span(row.fields).first(std::min(columns, row.fields.size()))) {
      if (!parse_number<double>(with_point(field))) continue;
      if (has(field, '.')) point = {row.location, field};
      if (has(field, ',')) (parse_grouped(field) && !field.starts_with('0') ? unclear : comma) = {row.location, field};
    }
  }
  if (comma && point) {
    refuse(comma->first, "'{}' has a decimal comma, but '{}' on line {} has a point; use only one of the two",
           comma->second, point->second, point->first.line);
  }
  if (unclear && !comma && !point) {
    refuse(unclear->first,
           "the comma in '{}' may be a decimal one or may mark thousands; save the file with decimal points",
           unclear->second);
  }
  return comma.has_value();
}

void use_decimal_points(Row& row) {
  for (std::string& field : row.fields) {
    if (parse_number<double>(with_point(field))) field = with_point(field);
  }
}

struct CsvHeader {
  std::vector<std::string> names;
  std::size_t status = 0;
  std::size_t time = 0;
};

CsvHeader parse_header(const Row& row) {
  const std::vector<std::string>& names = row.fields;
  const auto column = [&](std::string_view name) {
    const auto found = std::ranges::find_if(names, [&](const std::string& each) { return lower_case(each) == name; });
    if (found == names.end())
      refuse(row.location,
             "no column '{}'; the first row of a recording names its parameters, then 'status' and 'time_ms', "
             "with commas, semicolons or tabs between them",
             name);
    return static_cast<std::size_t>(found - names.begin());
  };
  CsvHeader header{names, column("status"), column("time_ms")};
  if (header.time < header.status) refuse(row.location, "'time_ms' is among the parameters; put it after 'status'");
  for (std::size_t i = 0; i <= header.time; ++i) {
    if (i < header.status && names[i].empty()) refuse(row.location, "column {} has no name", i + 1);
    if (std::ranges::count(names, names[i]) > 1) refuse(row.location, "two columns are named '{}'", names[i]);
  }
  return header;
}

RecordedConfig parse_config(const Row& row, const CsvHeader& header) {
  if (row.fields.size() != header.names.size()) {
    refuse(row.location, "this row has {}, but the header has {}{}", counted(row.fields.size(), "field"),
           header.names.size(),
           row.fields.size() > header.names.size() ? "; if a number has a decimal comma, write it with a point" : "");
  }
  RecordedConfig config;
  for (std::size_t i = 0; i < header.status; ++i)
    config.parameters.push_back({header.names[i], parse_csv_value(row.fields[i])});
  if (row.fields[header.status].empty())
    refuse(row.location, "'status' is empty; write 'ok', or how the config failed");
  // The second is Kernel Tuner's word, in its T4 files.
  if (const std::string status = lower_case(row.fields[header.status]); status != "ok" && status != "correct")
    return config;

  config.time_us = parse_number<double>(row.fields[header.time]).value_or(0) * 1e3;
  if (*config.time_us <= 0 || !std::isfinite(*config.time_us)) {
    refuse(row.location,
           "'time_ms' is {}, but a config that is 'ok' needs a positive number, with no unit or separators",
           in_quotes(row.fields[header.time]));
  }
  return config;
}

}  // namespace

Value parse_csv_value(const std::string& text) {
  if (const auto integer = parse_number<std::int64_t>(text)) return {*integer};
  if (const auto real = parse_number<double>(text)) return {*real};
  if (const auto grouped = parse_grouped(text)) return {*grouped};
  if (const auto shape = parse_shape(text)) return {*shape};
  if (lower_case(text) == "true") return {true};
  if (lower_case(text) == "false") return {false};
  return {text.starts_with('\'') && !text.ends_with('\'') ? text.substr(1) : text};
}

Recording parse_recording_csv(std::string_view text, const std::string& file) {
  text = read_text(text, file);
  Location location{file};
  skip_preamble(text, location);
  const char separator = separator_of(text);
  const std::optional<Row> first = take_row(text, separator, location);
  if (!first) refuse({file}, "the recording is empty");
  const CsvHeader header = parse_header(*first);

  std::vector<Row> rows;
  while (std::optional<Row> row = take_row(text, separator, location)) rows.push_back(*std::move(row));
  if (separator != ',' && has_decimal_commas(rows, header.time + 1)) std::ranges::for_each(rows, use_decimal_points);

  std::vector<RecordedConfig> configs;
  std::map<std::string, int> line_of;
  for (const Row& row : rows) {
    configs.push_back(parse_config(row, header));
    const auto [earlier, added] = line_of.emplace(to_string(configs.back().parameters), row.location.line);
    if (!added)
      refuse(row.location, "line {} already records {}; keep one of the two", earlier->second, earlier->first);
  }
  if (configs.empty()) refuse({file}, "the recording has a header but no rows");
  return make_recording(configs);
}

Recording read_recording_csv(const Path& path) { return parse_recording_csv(read_file(path), path.string()); }

bool has_recording_extension(const Path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".csv" || extension == ".tsv";
}

void refuse_a_recording(const Path& path) {
  if (has_recording_extension(path))
    refuse({path}, "this command does not read a recording; give it to 'launchtune replay', or to --warm-start");
}

bool may_cover_several_problems(const Recording& recording) {
  return !recording.dimensions.empty() && recording.dimensions.front().name == "device";
}

}  // namespace lt
