#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/model/occupancy.hpp"
#include "tuner/model/value.hpp"

// Tables for a terminal, and the wording of their cells.
namespace lt {

// Columns, two spaces apart. `alignment` has an 'l' or an 'r' for each.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

// "50%", "47.3%"
std::string percent_text(double percent);
// "limited by registers"
std::string limiter_text(const Occupancy& occupancy);

// "NVIDIA H200, n=1024"
std::string place_text(const Device& device, const Bindings& sizes);

}  // namespace lt
