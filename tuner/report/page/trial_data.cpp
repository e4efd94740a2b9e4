#include <algorithm>
#include <cmath>

#include "drivers/system/text.hpp"
#include "tuner/model/result/metrics.hpp"
#include "tuner/report/findings.hpp"
#include "tuner/report/page/page.hpp"

// The JSON is written directly: a Document for each cell of 50,000 trials would take seconds and gigabytes.
namespace lt {
namespace {

// With no '<', nothing in it can end the <script>.
std::string json_text(std::string_view text) { return replace_all(in_quotes(text), "<", "\\u003c"); }

struct Cell {
  double rank = -HUGE_VAL;  // text comes before numbers, so a knob that is left alone comes first
  std::string text;
  auto operator<=>(const Cell&) const = default;
};

// Its distinct cells, and which of them each trial has.
class Column {
 public:
  Column(std::string label, std::string_view kind) : label_(std::move(label)), kind_(kind) {}

  void set(std::size_t trial, Cell cell) {
    of_.resize(trial + 1);
    of_[trial] = &cells_.try_emplace(std::move(cell)).first->second;
  }

  std::size_t distinct() const { return cells_.size(); }

  // Whether `other` tells apart all the trials that this does.
  bool follows(const Column& other) const {
    std::map<const std::size_t*, const std::size_t*> ours;
    for (std::size_t trial = 0; trial < of_.size(); ++trial) {
      if (trial >= other.of_.size() || ours.try_emplace(other.of_[trial], of_[trial]).first->second != of_[trial])
        return false;
    }
    return true;
  }

  // `values` are in order, so `of` sorts the trials too. It is -1, or ends early, for those that have none.
  std::string json() {
    std::size_t next = 0;
    for (auto& [cell, place] : cells_) place = next++;
    return fmt::format(
        R"({{"label":{},"kind":"{}","values":[{}],"of":[{}]}})", json_text(label_), kind_,
        join(cells_, ",", [](const auto& entry) { return json_text(entry.first.text); }),
        join(of_, ",", [](const std::size_t* place) { return place != nullptr ? std::to_string(*place) : "-1"; }));
  }

 private:
  std::string label_;
  std::string_view kind_;
  std::map<Cell, std::size_t> cells_;
  std::vector<const std::size_t*> of_;
};

Cell cell_of(const Value& value) {
  Cell cell{.text = to_plain_text(value)};
  if (const auto* integer = value.get_if<std::int64_t>()) cell.rank = static_cast<double>(*integer);
  if (const auto* real = value.get_if<double>(); real != nullptr && !std::isnan(*real)) cell.rank = *real;
  return cell;
}

// In the order of their first cells.
struct Columns {
  std::string_view kind;
  std::deque<Column> all;
  std::map<std::string, Column*> by_label;

  Column& operator[](const std::string& label) {
    Column*& column = by_label[label];
    if (column == nullptr) column = &all.emplace_back(label, kind);
    return *column;
  }
};

// The settings that vary. The block counts as one for each axis, unless a parameter gives that axis.
std::vector<std::string> setting_columns(const SearchData& search) {
  Columns axes{"setting"};
  Columns others{"setting"};
  const bool is_flat = std::ranges::all_of(
      search.trials, [](const Trial& trial) { return trial.config.block.volume() == trial.config.block.x; });
  for (std::size_t place = 0; place < search.trials.size(); ++place) {
    const Config& config = search.trials[place].config;
    if (config.block != unknown_block) {
      axes[is_flat ? "block" : "block_x"].set(place, cell_of({config.block.x}));
      axes["block_y"].set(place, cell_of({config.block.y}));
      axes["block_z"].set(place, cell_of({config.block.z}));
    }
    for (const auto& [name, value] : settings_of(config)) {
      if (name != "block") others[name].set(place, cell_of(value));
    }
  }
  std::vector<std::string> columns;
  for (Column& axis : axes.all) {
    const auto gives = [&](const Column& other) { return other.distinct() == axis.distinct() && axis.follows(other); };
    if (axis.distinct() > 1 && std::ranges::none_of(others.all, gives)) columns.push_back(axis.json());
  }
  for (Column& other : others.all) {
    if (other.distinct() > 1) columns.push_back(other.json());
  }
  return columns;
}

std::vector<std::string> outcome_columns(const SearchData& search) {
  Columns outcomes{"outcome"};
  Columns details{"detail"};
  Columns counters{"counter"};
  for (std::size_t place = 0; place < search.trials.size(); ++place) {
    const Trial& trial = search.trials[place];
    const Status status = trial.measurement.status;
    outcomes["status"].set(place, {static_cast<double>(status), std::string(to_string(status))});
    if (const std::optional<Usage>& usage = trial.usage; usage && usage->registers > 0) {
      outcomes["registers"].set(place, cell_of({std::int64_t{usage->registers}}));
      if (usage->spill_bytes > 0) outcomes["spill bytes"].set(place, cell_of({std::int64_t{usage->spill_bytes}}));
      outcomes["occupancy"].set(place, {usage->occupancy.percent, percent_text(usage->occupancy.percent)});
    }
    if (!trial.measurement.detail.empty()) details["detail"].set(place, {0, trial.measurement.detail});
  }
  std::map<std::size_t, const Metrics*> counted;
  for (const auto& [key, metrics] : search.counts) {
    if (const auto place = search.places.find(key); place != search.places.end()) counted[place->second] = &metrics;
  }
  for (const auto& [place, metrics] : counted) {
    for (const auto& [name, value] : *metrics)
      counters[metric_label(name)].set(place, {value, metric_text(name, value)});
  }
  std::vector<std::string> columns;
  for (Columns* group : {&outcomes, &counters, &details}) {
    for (Column& column : group->all) columns.push_back(column.json());
  }
  return columns;
}

// Null for a trial that has none.
std::string numbers(const SearchData& search, double (*number_of)(const Trial&)) {
  return join(search.trials, ",", [&](const Trial& trial) {
    const double number = number_of(trial);
    return std::isfinite(number) && number > 0 ? fmt::format("{:.6g}", number) : "null";
  });
}

std::string marks(const SearchData& search) {
  std::vector<std::string> marked;
  const auto mark = [&](std::string_view role, const Config& config) {
    const auto place = search.places.find(key_of(config));
    if (place != search.places.end()) marked.push_back(fmt::format(R"("{}":{})", role, place->second));
  };
  if (search.has_winner) mark("winner", search.best.config);
  if (search.best.default_baseline) mark("default", search.best.default_baseline->config);
  if (search.best.occupancy_api_baseline) mark("api", search.best.occupancy_api_baseline->config);
  return join(marked, ",");
}

}  // namespace

std::string trial_data(const SearchData& search) {
  std::vector<std::string> columns = setting_columns(search);
  std::ranges::move(outcome_columns(search), std::back_inserter(columns));
  return fmt::format(
      R"({{"marks":{{{}}},"time_us":[{}],"elapsed_s":[{}],"occupancy":[{}],"columns":[{}]}})", marks(search),
      numbers(search, [](const Trial& trial) { return trial.time_us(); }),
      numbers(search, [](const Trial& trial) { return trial.elapsed_s.value_or(0); }),
      numbers(search, [](const Trial& trial) { return trial.usage ? trial.usage->occupancy.percent : 0; }),
      join(columns, ","));
}

}  // namespace lt
