#pragma once

#include <optional>
#include <string>

#include "tuner/model/device/device.hpp"

namespace lt {

// Asks the driver. Needs no context.
Device query_device(int index);

// Why this process cannot read a device's hardware counters, if it cannot.
std::optional<std::string> device_counters_error(int index);

}  // namespace lt
