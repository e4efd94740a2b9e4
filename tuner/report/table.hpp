#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/model/metrics.hpp"
#include "tuner/model/value.hpp"

// Tables for a terminal, and the wording of their cells.
namespace lt {

// Columns, two spaces apart. `alignment` has an 'l' or an 'r' for each.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

// "NVIDIA H200, n=1024"
std::string place_text(const Device& device, const Bindings& sizes);

// As a shell takes it for one word.
std::string shell_word(const std::string& text);

}  // namespace lt
