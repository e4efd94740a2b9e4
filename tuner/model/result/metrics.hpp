#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/model/result/trial.hpp"

// How counters read in words.
namespace lt {

// A reason for which a warp cannot issue. Its metric is "stall_" and the reason, in percent of the warps' time.
struct Stall {
  std::string_view reason;  // NVIDIA's name for it
  std::string_view awaited;
};
std::span<const Stall> stalls();
bool is_stall(std::string_view metric);

// "limited by registers"
std::string limiter_text(const Occupancy& occupancy);

// "L1 hit rate". A CUPTI name is its own label.
std::string metric_label(std::string_view metric);
// "47.3%", "1.5 GiB"
std::string metric_text(std::string_view metric, double value);
bool is_percentage(std::string_view metric);

// The names that any of these has: ours in their usual order, then CUPTI's.
std::vector<std::string> metric_names(std::span<const Metrics> columns);

}  // namespace lt
