#pragma once

#include <string_view>
#include <vector>

#include "tuner/source/device_code.hpp"

namespace lt::cxx {

// How the device code comes by a name's value.
struct Setting {
  Mention::Kind kind = Mention::Kind::none;
  const Token* token = nullptr;
  std::vector<Declarator> constants;  // the constants or aliases whose values are to be replaced
  std::vector<Define> defines;        // likewise
  bool defined_by_source = false;     // in every compile, so that it must not be defined any earlier
  bool is_switch = false;
};

Setting setting_of(const DeviceCode& code, std::string_view name);

// Where a member or a variable has the name of a macro: the tokens that mean the macro.
std::optional<std::vector<const Token*>> uses_apart_from_namesakes(const DeviceCode& code, std::string_view name);

}  // namespace lt::cxx
