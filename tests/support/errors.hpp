#pragma once

#include <string>

#include "drivers/system/error.hpp"

namespace lt::testing {

// The message of the Error that `action` throws.
std::string error_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace lt::testing
