#pragma once

#include <optional>

#include "tuner/report/findings.hpp"

// The rules that set the winner against other configs.
namespace lt {

// All that a config chooses: the block as text, the parameters, and every knob.
Bindings settings_of(const Config& config);
// Whether it is a knob that the config does not set.
bool is_left_alone(const Binding& setting);

std::optional<Finding> difference_from_default(const Best& best);

// Settings whose winning value is the last one tried, and better than its neighbour.
std::vector<Finding> range_edges(const Best& best, const std::deque<Trial>& trials);

}  // namespace lt
