#include "tuner/model/result/metrics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

enum class Unit : std::uint8_t { percent, bytes, plain };

struct Wording {
  std::string_view metric;
  std::string_view label;
  Unit unit = Unit::percent;
};

constexpr auto wordings = std::to_array<Wording>({
    {"achieved_occupancy", "achieved occupancy"},
    {"branch_efficiency", "branch efficiency"},
    {"active_threads", "active threads per instruction", Unit::plain},
    {"sm_throughput", "SM throughput"},
    {"l1_throughput", "L1 throughput"},
    {"shared_throughput", "shared memory throughput"},
    {"l2_throughput", "L2 throughput"},
    {"dram_throughput", "DRAM throughput"},
    {"l1_hit_rate", "L1 hit rate"},
    {"l2_hit_rate", "L2 hit rate"},
    {"load_efficiency", "load efficiency"},
    {"store_efficiency", "store efficiency"},
    {"sectors_per_load", "sectors per load", Unit::plain},
    {"sectors_per_store", "sectors per store", Unit::plain},
    {"load_bytes", "global load traffic", Unit::bytes},
    {"store_bytes", "global store traffic", Unit::bytes},
    {"local_bytes", "local memory traffic", Unit::bytes},
    {"bank_conflicts", "bank conflicts"},
});

constexpr std::string_view stall_prefix = "stall_";
constexpr auto all_stalls = std::to_array<Stall>({
    {"long_scoreboard", "global memory"},
    {"short_scoreboard", "shared memory or special math"},
    {"barrier", "barriers"},
    {"wait", "the previous instruction"},
    {"math_pipe_throttle", "a busy math unit"},
    {"lg_throttle", "the global memory queue"},
    {"mio_throttle", "the shared memory queue"},
    {"tex_throttle", "the texture queue"},
    {"no_instruction", "instruction fetch"},
    {"branch_resolving", "branch targets"},
    {"membar", "memory fences"},
    {"not_selected", "their turn"},
});

const Wording* wording_of(std::string_view metric) {
  const auto* const found = std::ranges::find(wordings, metric, &Wording::metric);
  return found == wordings.end() ? nullptr : found;
}

}  // namespace

std::span<const Stall> stalls() { return all_stalls; }

bool is_stall(std::string_view metric) { return metric.starts_with(stall_prefix); }

std::string limiter_text(const Occupancy& occupancy) {
  std::string limiter(to_string(occupancy.limiter));
  std::ranges::replace(limiter, '_', ' ');
  return "limited by " + limiter;
}

std::string metric_label(std::string_view metric) {
  for (const auto& [reason, awaited] : all_stalls) {
    if (is_stall(metric) && metric.substr(stall_prefix.size()) == reason) return fmt::format("waiting for {}", awaited);
  }
  const Wording* wording = wording_of(metric);
  return std::string(wording != nullptr ? wording->label : metric);
}

bool is_percentage(std::string_view metric) {
  const Wording* wording = wording_of(metric);
  return wording != nullptr ? wording->unit == Unit::percent
                            : is_stall(metric) || metric.find(".pct") != std::string_view::npos;
}

std::string metric_text(std::string_view metric, double value) {
  if (is_percentage(metric)) return percent_text(std::round(100 * value) / 100);
  const Wording* wording = wording_of(metric);
  if (wording == nullptr) return fmt::format("{:.10g}", value);
  if (wording->unit == Unit::plain) return fmt::format("{:.3g}", value);
  return bytes_text(static_cast<std::uint64_t>(std::clamp(value, 0.0, 1e18)));
}

std::vector<std::string> metric_names(std::span<const Metrics> columns) {
  std::vector<std::string> names;
  for (const Metrics& metrics : columns) {
    for (const Metric& metric : metrics) {
      if (std::ranges::count(names, metric.name) == 0) names.push_back(metric.name);
    }
  }
  std::ranges::stable_sort(names, {}, [](const std::string& name) {
    return std::pair(std::ranges::find(wordings, name, &Wording::metric), !is_stall(name));
  });
  return names;
}

}  // namespace lt
