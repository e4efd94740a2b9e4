#pragma once

#include <cstdint>
#include <string_view>

namespace lt {

// `written` includes a variable whose address is stored or passed on, where it cannot be followed.
enum class Use : std::uint8_t { none, read, written };

// What a kernel, or any device function of its module, does with a variable. Both are given by their symbols.
Use use_in_ptx(std::string_view ptx, std::string_view kernel, std::string_view variable);

// Whether the variable's declaration gives it values.
bool is_initialised_in_ptx(std::string_view ptx, std::string_view variable);

}  // namespace lt
