#pragma once

#include <string>

#include "tuner/model/spec/spec.hpp"

namespace lt {

// Changes when a config would no longer mean the same launch of the same code. The lists to search, `where` and paths
// do not count, so adding a value or moving the project keeps results. It is stored, so it must never change.
std::string fingerprint(const Spec& spec, const std::string& device_code_hash);

}  // namespace lt
