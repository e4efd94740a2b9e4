#pragma once

#include <optional>
#include <string>

namespace lt {

// How many processes have a compute context on the GPU whose UUID has these bytes. Empty where NVML cannot say.
std::optional<int> nvml_process_count(const std::string& uuid);

}  // namespace lt
