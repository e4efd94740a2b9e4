#include "tuner/emit/summary.hpp"

#include <algorithm>

#include "tuner/emit/table.hpp"
#include "tuner/model/text.hpp"
#include "tuner/run/doubts.hpp"

namespace lt {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string standing(const Best& best, const std::optional<Trial>& baseline, std::string_view name) {
  if (!baseline || !baseline->ok()) return "";
  const Timing own{best.time_us, best.spread_us, static_cast<int>(baseline->measurement.samples_us.size())};
  const Timing other = timing_of(baseline->measurement.samples_us);
  if (clearly_faster(own, other)) return fmt::format("{:.2f}× faster than {}", other.time_us / own.time_us, name);
  if (clearly_faster(other, own)) {
    return fmt::format("{:.2f}× slower than {}, which the spec does not allow", own.time_us / other.time_us, name);
  }
  return fmt::format("a tie with {}", name);
}

std::string verdict_of(const Tuned& tuned) {
  const Best& best = *tuned.best;
  std::string text = best.verdict == Verdict::tie ? "Keep the default: a tie with the fastest config found"
                     : tuned.today.ok()           ? standing(best, tuned.today, "the default")
                                                  : "The default fails, and this config is correct";
  if (const std::string second = standing(best, tuned.occupancy_api, "the occupancy API's pick"); !second.empty()) {
    text += ", and " + second;
  }
  return text + ".\n";
}

std::vector<std::string> timed_row(const std::string& role, const Timing& timing, const Config& config) {
  return {role, time_text(timing.time_us), fmt::format("±{:.1f}%", 100 * timing.spread_us / timing.time_us),
          to_string(config)};
}

std::vector<std::string> contender_row(const std::string& role, const Trial& trial) {
  if (!trial.ok()) return {role, std::string(to_string(trial.measurement.status)), "", to_string(trial.config)};
  return timed_row(role, timing_of(trial.measurement.samples_us), trial.config);
}

std::string contenders_of(const Tuned& tuned) {
  const Best& best = *tuned.best;
  Rows rows{timed_row("winner", {best.time_us, best.spread_us}, best.config), contender_row("default", tuned.today)};
  if (tuned.occupancy_api) rows.push_back(contender_row("occupancy API", *tuned.occupancy_api));
  std::string text = table_text(rows, "lrrl");
  if (!tuned.today.ok()) text += "  The default: " + tuned.today.measurement.detail + "\n";
  return text;
}

std::string metric_text(const Metrics& metrics, const std::string& name) {
  const double* value = find(metrics, name);
  if (value == nullptr) return "-";
  const bool is_percent = name == "achieved_occupancy" || name == "branch_efficiency";
  return is_percent ? percent_text(*value) : fmt::format("{:.4g}", *value);
}

std::string counters_of(const Tuned& tuned) {
  const Best& best = *tuned.best;
  const bool both = best.verdict == Verdict::faster && tuned.today.ok();
  Rows rows;
  const auto add = [&](std::string label, const auto& text_of) {
    std::ranges::replace(label, '_', label.find("__") == std::string::npos ? ' ' : '_');
    rows.push_back(
        {label, text_of(best.usage, best.metrics), both ? text_of(*tuned.today.usage, best.default_metrics) : ""});
  };
  if (both) rows.push_back({"", "winner", "default"});
  add("registers", [](const Usage& usage, const Metrics&) {
    return std::to_string(usage.registers) +
           (usage.spill_bytes > 0 ? fmt::format(", spilling {} B", usage.spill_bytes) : "");
  });
  add("theoretical occupancy", [](const Usage& usage, const Metrics&) {
    return percent_text(usage.occupancy.percent) + ", " + limiter_text(usage.occupancy);
  });
  std::vector<std::string> names;
  for (const Metrics* metrics : {&best.metrics, &best.default_metrics}) {
    for (const Metric& metric : *metrics) {
      if (std::ranges::count(names, metric.name) == 0) names.push_back(metric.name);
    }
  }
  for (const std::string& name : names) {
    add(name == "active_threads" ? "active threads per instruction" : name,
        [&](const Usage&, const Metrics& metrics) { return metric_text(metrics, name); });
  }
  return table_text(rows, "lll");
}

std::string tally_of(const Tuned& tuned) {
  const auto correct = std::ranges::count_if(tuned.trials, &Trial::ok);
  std::string text = fmt::format("{}, {} correct", counted(tuned.trials.size(), "config"), correct);
  if (tuned.resumed > 0) text += fmt::format(", {} from the journal", tuned.resumed);
  if (!tuned.points) {
    text += "; the space is too large to count";
  } else if (tuned.points_tried < *tuned.points) {
    text +=
        fmt::format("; {} of the space of {} was tried",
                    percent_text(100.0 * static_cast<double>(tuned.points_tried) / static_cast<double>(*tuned.points)),
                    counted(*tuned.points, "config"));
  } else {
    text += "; the whole space was tried";
  }
  text += ".\n";
  for (const auto& [status, count, example] : group_failures(tuned.trials)) {
    text += fmt::format("  {} {}{} {}: {}\n", count, to_string(status), count > 1 ? ", such as" : ":",
                        to_string(example->config), example->measurement.detail);
  }
  return text;
}

}  // namespace

std::string summary_of(const Tuned& tuned) {
  const Problem& problem = tuned.problem;
  std::string text = fmt::format("{} on {}\n", problem.spec.kernel.name, place_text(problem.device, problem.sizes));
  if (tuned.measured == Measured::replay)
    text += "REPLAYED: these figures come from a recording, not from this machine.\n";
  if (!tuned.best) return tuned.trials.empty() ? "" : text + tally_of(tuned) + "\n";
  return fmt::format("{}{}\n{}\n{}\n{}\n{}\n", text, verdict_of(tuned), contenders_of(tuned), counters_of(tuned),
                     tally_of(tuned), launch_text(tuned));
}

}  // namespace lt
