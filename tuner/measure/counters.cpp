#include "tuner/measure/counters.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace lt {
namespace {

struct Counter {
  std::string_view name;
  std::string_view cupti_name;
  std::string_view counted_over;  // it means nothing where this is zero
};

constexpr std::array counters{
    Counter{"achieved_occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    // A kernel with no branches reads 0%.
    Counter{"branch_efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct",
            "smsp__sass_branch_targets.sum"},
    Counter{"active_threads", "smsp__thread_inst_executed_per_inst_executed.ratio"},
};

}  // namespace

std::vector<std::string> counter_names(const std::vector<std::string>& extra) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    if (!name.empty() && std::ranges::count(names, name) == 0) names.emplace_back(name);
  };
  for (const Counter& counter : counters) {
    add(counter.cupti_name);
    add(counter.counted_over);
  }
  std::ranges::for_each(extra, add);
  return names;
}

Metrics metrics_of(std::span<const double> values, const std::vector<std::string>& extra) {
  const std::vector<std::string> names = counter_names(extra);
  const auto value_of = [&](std::string_view name) {
    return values[static_cast<std::size_t>(std::ranges::find(names, name) - names.begin())];
  };
  Metrics metrics;
  const auto add = [&](std::string_view name, double value) {
    if (std::isfinite(value) && find(metrics, name) == nullptr) metrics.push_back({std::string(name), value});
  };
  for (const auto& [name, cupti_name, counted_over] : counters) {
    if (counted_over.empty() || value_of(counted_over) > 0) add(name, value_of(cupti_name));
  }
  for (const std::string& name : extra) add(name, value_of(name));
  return metrics;
}

}  // namespace lt
