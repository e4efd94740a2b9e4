#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "tuner/model/result/result.hpp"

namespace lt {

enum class Topic : std::uint8_t {
  not_tuned,
  difference,
  small_grid,
  last_wave,
  divergent,
  uncoalesced,
  bank_conflicts,
  spills,
  occupancy,
  memory_bound,
  range_edge,
};
constexpr auto enum_names(Topic) {
  return std::to_array<std::string_view>({"not_tuned", "difference", "small_grid", "last_wave", "divergent",
                                          "uncoalesced", "bank_conflicts", "spills", "occupancy", "memory_bound",
                                          "range_edge"});
}

// Something about a winner that stands out.
struct Finding {
  Topic topic = Topic::difference;
  std::string text;    // what was seen, with the figures
  std::string advice;  // what to try; empty for a difference
};

// In the order of their topics. A rule whose figures are missing says nothing. docs/explaining.md lists the rules.
std::vector<Finding> findings_of(const Best& best, const std::deque<Trial>& trials);

// All that a config chooses: the block as text, the parameters, and every knob.
Bindings settings_of(const Config& config);
// Whether it is a knob that the config does not set.
bool is_left_alone(const Binding& setting);

std::optional<Finding> difference_from_default(const Best& best);

// Settings whose winning value is the last one tried, and better than its neighbour.
std::vector<Finding> range_edges(const Best& best, const std::deque<Trial>& trials);

}  // namespace lt
