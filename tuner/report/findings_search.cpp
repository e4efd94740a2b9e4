#include "tuner/report/findings.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "drivers/system/text.hpp"
#include "tuner/model/result/metrics.hpp"

namespace lt {
namespace {

// "a, b and c"
std::string listed(std::vector<std::string> items) {
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : join(items, ", ") + " and " + last;
}

std::vector<std::string> changed_settings(const Config& winner, const Config& default_config) {
  const Bindings before = settings_of(default_config);
  const auto spelled = [](const Binding& setting) {
    return is_left_alone(setting) ? "unset" : to_plain_text(setting.value);
  };
  std::vector<std::string> changes;
  for (const auto& [name, value] : settings_of(winner)) {
    const Value* old = find(before, name);
    if (old != nullptr && *old != value)
      changes.push_back(fmt::format("{} from {} to {}", name, spelled({name, *old}), spelled({name, value})));
  }
  return changes;
}

// From 0 to 100. Throughputs and stalls follow from the time as much as they explain it, and L2's hits from L1's
// misses, so they count for less.
double weight_of_change(std::string_view metric, double before, double after) {
  if (metric == "active_threads") return std::abs(after - before) * 100 / 32;
  if (!is_percentage(metric)) return 50 * std::abs(after - before) / std::max({before, after, 1.0});
  return std::abs(after - before) /
         (is_stall(metric) || metric.ends_with("_throughput") || metric == "l2_hit_rate" ? 2 : 1);
}

std::vector<std::string> changed_figures(const Best& best) {
  constexpr std::size_t most = 3;
  constexpr double least_weight = 8;
  std::multimap<double, std::string, std::greater<>> ranked;
  const auto add = [&](double weight, std::string_view label, const std::string& before, const std::string& after) {
    if (weight >= least_weight) ranked.emplace(weight, fmt::format("{} from {} to {}", label, before, after));
  };
  for (const auto& [name, after] : best.metrics) {
    const double* before = find(best.default_metrics, name);
    if (before == nullptr || name.find("__") != std::string::npos) continue;
    add(weight_of_change(name, *before, after), metric_label(name), metric_text(name, *before),
        metric_text(name, after));
  }
  const std::optional<Usage>& usage = best.default_baseline->usage;
  if (usage && best.usage.registers > 0) {
    const int registers = best.usage.registers;
    const Occupancy& occupancy = best.usage.occupancy;
    add(weight_of_change("registers", usage->registers, registers), "registers", std::to_string(usage->registers),
        std::to_string(registers));
    if (find(best.metrics, "achieved_occupancy") == nullptr) {
      add(std::abs(occupancy.percent - usage->occupancy.percent), "theoretical occupancy",
          percent_text(usage->occupancy.percent), percent_text(occupancy.percent));
    }
  }
  std::vector<std::string> changes;
  for (const auto& [weight, change] : ranked) {
    if (changes.size() < most) changes.push_back(change);
  }
  return changes;
}

using Measure = std::function<std::optional<double>(const Config&)>;

Measure parameter_named(const std::string& name) {
  return [name](const Config& config) -> std::optional<double> {
    const Value* value = find(config.parameters, name);
    if (value == nullptr) return std::nullopt;
    if (const auto* integer = value->get_if<std::int64_t>()) return static_cast<double>(*integer);
    if (const auto* real = value->get_if<double>()) return *real;
    return std::nullopt;
  };
}

double threads_of(const Config& config) { return static_cast<double>(config.block.volume()); }

struct Range {
  std::string name;
  Measure measure;
  double floor = 0;  // a value at or beyond one of these can go no further
  double ceiling = HUGE_VAL;
};

std::optional<Finding> edge_of(const Range& range, const Config& winner, const std::deque<Trial>& trials) {
  const std::optional<double> own = range.measure(winner);
  if (!own) return std::nullopt;
  // A value that failed or was skipped still shows that the range goes on.
  std::map<double, double> fastest_us;
  for (const Trial& trial : trials) {
    const std::optional<double> value = range.measure(trial.config);
    if (!value) continue;
    double& time_us = fastest_us.try_emplace(*value, HUGE_VAL).first->second;
    if (trial.ok()) time_us = std::min(time_us, trial.time_us());
  }
  if (fastest_us.size() < 3) return std::nullopt;
  const bool largest = *own == fastest_us.rbegin()->first && *own < range.ceiling;
  const bool smallest = *own == fastest_us.begin()->first && *own > range.floor;
  if (!largest && !smallest) return std::nullopt;
  const auto& [neighbour, neighbour_us] = largest ? *std::next(fastest_us.rbegin()) : *std::next(fastest_us.begin());
  const double ratio = neighbour_us / fastest_us.at(*own);
  if (!std::isfinite(ratio) || ratio < 1.03) return std::nullopt;
  return Finding{
      Topic::range_edge,
      fmt::format("The winner is at the edge of a range: {} is the {} {} tried, and {:.2f}× as fast as the "
                  "best with {}.",
                  *own, largest ? "largest" : "smallest", range.name, ratio, neighbour),
      fmt::format("Try a {} value: add one if the kernel allows it, or raise the budget if the spec has one.",
                  largest ? "larger" : "smaller")};
}

}  // namespace

std::optional<Finding> difference_from_default(const Best& best) {
  if (best.verdict != Verdict::faster || !best.default_baseline) return std::nullopt;
  const std::vector<std::string> settings = changed_settings(best.config, best.default_baseline->config);
  if (settings.empty()) return std::nullopt;
  std::string text = fmt::format("The winner changes the default's {}.", listed(settings));
  if (const std::vector<std::string> figures = changed_figures(best); !figures.empty())
    text += fmt::format(" That takes {}.", listed(figures));
  return Finding{Topic::difference, text};
}

std::vector<Finding> range_edges(const Best& best, const std::deque<Trial>& trials) {
  constexpr double most_threads = 1024;
  const auto warp_size = static_cast<double>(best.device.warp_size);
  std::vector<Finding> findings;
  for (const auto& [name, value] : best.config.parameters) {
    Range range{name, parameter_named(name), value.get_if<std::int64_t>() != nullptr ? 1.0 : 0.0};
    const auto gives_block = [&](const Trial& trial) {
      return range.measure(trial.config) == threads_of(trial.config);
    };
    if (std::ranges::all_of(trials, gives_block)) range = {name, range.measure, warp_size, most_threads};
    if (const auto edge = edge_of(range, best.config, trials)) findings.push_back(*edge);
  }
  // Parameters often give the block, which would then say the same again.
  std::map<std::string, Dim3> blocks;
  const bool block_is_free = std::ranges::any_of(trials, [&](const Trial& trial) {
    return blocks.try_emplace(to_string(trial.config.parameters), trial.config.block).first->second !=
           trial.config.block;
  });
  if (!findings.empty() && !block_is_free) return findings;
  if (const auto edge = edge_of({"block size", threads_of, warp_size, most_threads}, best.config, trials))
    findings.push_back(*edge);
  return findings;
}

bool is_left_alone(const Binding& setting) {
  return std::ranges::count(knob_names(), setting.name) > 0 && setting.value == knob_of({}, setting.name);
}

Bindings settings_of(const Config& config) {
  Bindings settings{{"block", {to_string(config.block)}}};
  // A parameter may have a knob's name, or the block's.
  for (const auto& [name, value] : config.parameters) {
    const bool taken = name == "block" || std::ranges::count(knob_names(), name) > 0;
    settings.push_back({taken ? "parameters." + name : name, value});
  }
  for (const std::string& knob : knob_names()) settings.push_back({knob, knob_of(config, knob)});
  return settings;
}

}  // namespace lt
