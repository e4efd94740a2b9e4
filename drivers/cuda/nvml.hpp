#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lt {

// "GPU-0123abcd-...", as NVML and nvidia-smi write the UUID that has these bytes.
std::string uuid_text(const std::string& uuid);

// The architecture that all of this machine's GPUs have. It takes a tenth of the time that starting the driver does.
// Empty where they differ, or NVML cannot say.
std::optional<int> nvml_common_arch();

// How many processes have a compute context on the GPU whose UUID has these bytes. Empty where NVML cannot say.
std::optional<int> nvml_process_count(const std::string& uuid);

// What that GPU has used since the driver was loaded. Empty where it has no such counter.
std::optional<std::uint64_t> nvml_energy_mj(const std::string& uuid);

}  // namespace lt
