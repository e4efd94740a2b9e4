#include "tuner/model/space/recording.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

namespace lt {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

const Value& value_of(const RecordedConfig& config, const std::string& name) {
  static const Value absent{std::string()};
  const Value* value = find(config.parameters, name);
  return value != nullptr ? *value : absent;
}

Dimension dimension_of(const std::vector<RecordedConfig>& configs, const std::string& name) {
  Dimension dimension{name};
  std::set<std::string> seen;
  for (const RecordedConfig& config : configs)
    if (const Value& value = value_of(config, name); seen.insert(to_string(value)).second)
      dimension.values.push_back(value);
  std::ranges::stable_sort(dimension.values, {}, numbers_in);
  return dimension;
}

// Formats differ in what they keep of a type, so 1, 1.0, true and "1" are all close. Other numbers differ by ratio.
double distance(const Value& a, const Value& b) {
  if (a == b) return 0;
  constexpr double respelled = 1e-9;
  if (to_plain_text(a) == to_plain_text(b)) return respelled;
  const std::vector<double> x = numbers_in(a);
  const std::vector<double> y = numbers_in(b);
  if (x.empty() || x.size() != y.size()) return infinity;
  double sum = respelled;
  for (std::size_t i = 0; i < x.size(); ++i)
    if (x[i] != y[i]) sum += std::abs(x[i] - y[i]) / (std::abs(x[i]) + std::abs(y[i]));
  return sum;
}

struct Match {
  std::uint32_t value = 0;
  double distance = infinity;
};

// A parameter that the recording and the space share.
struct Column {
  std::size_t recorded = 0;
  std::size_t dimension = 0;
  std::vector<Match> matches;  // by recorded value
};

Match nearest(const Value& value, const List& values) {
  Match best;
  for (std::uint32_t index = 0; index < values.size() && best.distance > 0; ++index)
    if (const double gap = distance(value, values[index]); gap < best.distance) best = {index, gap};
  return best;
}

std::vector<Column> shared_columns(const Space& space, const Recording& recording) {
  std::vector<Column> columns;
  for (std::size_t dimension = 0; dimension < space.dimensions().size(); ++dimension) {
    const Dimension& ours = space.dimensions()[dimension];
    const auto theirs = std::ranges::find(recording.dimensions, ours.name, &Dimension::name);
    if (theirs == recording.dimensions.end()) continue;
    Column column{static_cast<std::size_t>(theirs - recording.dimensions.begin()), dimension};
    for (const Value& value : theirs->values) column.matches.push_back(nearest(value, ours.values));
    if (std::ranges::min(column.matches, {}, &Match::distance).distance < infinity) columns.push_back(column);
  }
  return columns;
}

std::optional<Point> place(const Space& space, const std::vector<Column>& columns, const Point& recorded,
                           std::mt19937_64& random) {
  const bool determined = columns.size() == space.dimensions().size();
  for (int attempt = 0; attempt < (determined ? 1 : 32); ++attempt) {
    Point point = *(determined ? space.first() : space.sample(random));
    for (const Column& column : columns) point[column.dimension] = column.matches[recorded[column.recorded]].value;
    if (space.contains(point)) return point;
  }
  return std::nullopt;
}

// `export` and other tuners give a block as one column for each extent.
Recording with_block_column(Recording recording) {
  const auto column_of = [&](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(recording.dimensions, name, &Dimension::name) -
                                    recording.dimensions.begin());
  };
  const std::size_t absent = recording.dimensions.size();
  const std::array axes{column_of("block_size_x"), column_of("block_size_y"), column_of("block_size_z")};
  if (column_of("block") != absent || std::ranges::min(axes) == absent) return recording;
  Dimension block{"block"};
  std::map<std::string, std::uint32_t> index_of;
  for (Outcome& row : recording.rows) {
    List extents;
    for (const std::size_t axis : axes)
      extents.push_back(axis == absent ? Value{1} : recording.dimensions[axis].values[row.point[axis]]);
    const Value shape{std::move(extents)};
    const auto [known, is_new] = index_of.emplace(to_string(shape), block.values.size());
    if (is_new) block.values.push_back(shape);
    row.point.push_back(known->second);
  }
  recording.dimensions.push_back(std::move(block));
  return recording;
}

}  // namespace

std::vector<double> numbers_in(const Value& value) {
  if (const auto* integer = value.get_if<std::int64_t>()) return {static_cast<double>(*integer)};
  if (const auto* real = value.get_if<double>(); real != nullptr && std::isfinite(*real)) return {*real};
  if (const auto* flag = value.get_if<bool>()) return {*flag ? 1.0 : 0.0};
  std::vector<double> numbers;
  if (const auto* list = value.get_if<List>()) {
    for (const Value& item : *list) {
      const std::vector<double> inner = numbers_in(item);
      if (inner.size() != 1) return {};
      numbers.push_back(inner.front());
    }
  }
  return numbers;
}

Recording make_recording(const std::vector<RecordedConfig>& configs) {
  Recording recording;
  for (const RecordedConfig& config : configs)
    for (const Binding& parameter : config.parameters)
      if (std::ranges::count(recording.dimensions, parameter.name, &Dimension::name) == 0)
        recording.dimensions.push_back(dimension_of(configs, parameter.name));

  std::vector<Point> points(configs.size());
  for (const Dimension& dimension : recording.dimensions) {
    std::map<std::string, std::uint32_t> index_of;
    for (std::uint32_t index = 0; index < dimension.values.size(); ++index)
      index_of[to_string(dimension.values[index])] = index;
    for (std::size_t row = 0; row < configs.size(); ++row)
      points[row].push_back(index_of.at(to_string(value_of(configs[row], dimension.name))));
  }
  std::set<Point> seen;
  for (std::size_t row = 0; row < configs.size(); ++row)
    if (seen.insert(points[row]).second) recording.rows.push_back({points[row], configs[row].time_us});
  return recording;
}

Space space_of(const Recording& recording) {
  std::vector<Point> points;
  points.reserve(recording.rows.size());
  for (const Outcome& row : recording.rows) points.push_back(row.point);
  return Space::of_points(recording.dimensions, std::move(points));
}

std::vector<Outcome> hints_for(const Space& space, const Recording& earlier) {
  if (earlier.rows.empty() || !space.first()) return {};
  const Recording recording = with_block_column(earlier);
  const std::vector<Column> columns = shared_columns(space, recording);
  if (columns.empty()) return {};

  // Of the rows that meet in one point, the closest speaks for it, and then the fastest.
  std::vector<std::tuple<double, double, std::size_t>> order;
  for (std::size_t row = 0; row < recording.rows.size(); ++row) {
    double gap = 0;
    for (const Column& column : columns) gap += column.matches[recording.rows[row].point[column.recorded]].distance;
    if (gap < infinity) order.emplace_back(gap, recording.rows[row].time_us.value_or(infinity), row);
  }
  std::ranges::sort(order);

  std::vector<Outcome> hints;
  std::set<Point> seen;
  std::mt19937_64 random(recording.rows.size());
  for (const auto& [gap, time_us, row] : order) {
    const std::optional<Point> point = place(space, columns, recording.rows[row].point, random);
    if (point && seen.insert(*point).second) hints.push_back({*point, recording.rows[row].time_us});
  }
  return hints;
}

std::vector<Outcome> fastest_first(std::vector<Outcome> outcomes) {
  std::erase_if(outcomes, [](const Outcome& outcome) { return !outcome.time_us; });
  std::ranges::stable_sort(outcomes, {}, [](const Outcome& outcome) { return *outcome.time_us; });
  return outcomes;
}

}  // namespace lt
