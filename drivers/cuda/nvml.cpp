#include "drivers/cuda/nvml.hpp"

#include <array>
#include <cstdint>
#include <set>

#include "drivers/system/error.hpp"
#include "drivers/system/shared_library.hpp"

namespace lt {
namespace {

// NVML comes with the driver, and its header is not in every toolkit. Each call gives 0 on success.
struct NvmlDevice;
struct NvmlProcess {
  unsigned pid;
  std::uint64_t memory_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

const SharedLibrary* started_nvml() {
  static const SharedLibrary nvml("libnvidia-ml.so.1");
  static const bool is_started = nvml.find<int()>("nvmlInit_v2")() == 0;
  return is_started ? &nvml : nullptr;
}

// Says whether the function succeeded.
template <class... Arguments>
bool call_nvml(const char* function, Arguments... arguments) {
  try {
    const SharedLibrary* nvml = started_nvml();
    return nvml != nullptr && nvml->find<int(Arguments...)>(function)(arguments...) == 0;
  } catch (const Error&) {
    return false;
  }
}

// For a function whose first argument is the GPU.
bool ask_nvml(const char* function, const std::string& uuid, auto... arguments) {
  NvmlDevice* device = nullptr;
  return call_nvml("nvmlDeviceGetHandleByUUID", uuid_text(uuid).c_str(), &device) &&
         call_nvml(function, device, arguments...);
}

}  // namespace

std::string uuid_text(const std::string& uuid) {
  std::string name = "GPU";
  for (std::size_t index = 0; index < uuid.size(); ++index) {
    const bool starts_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);
    name += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid[index]));
  }
  return name;
}

std::optional<int> nvml_common_arch() {
  unsigned count = 0;
  if (!call_nvml("nvmlDeviceGetCount_v2", &count)) return std::nullopt;
  std::set<int> archs;
  for (unsigned index = 0; index < count; ++index) {
    NvmlDevice* device = nullptr;
    int major = 0;
    int minor = 0;
    if (call_nvml("nvmlDeviceGetHandleByIndex_v2", index, &device) &&
        call_nvml("nvmlDeviceGetCudaComputeCapability", device, &major, &minor))
      archs.insert(10 * major + minor);
  }
  return archs.size() == 1 ? std::optional(*archs.begin()) : std::nullopt;
}

std::optional<int> nvml_process_count(const std::string& uuid) {
  std::array<NvmlProcess, 256> processes{};
  unsigned count = processes.size();
  // A container may hide them all, even this one.
  return ask_nvml("nvmlDeviceGetComputeRunningProcesses_v3", uuid, &count, processes.data()) && count > 0
             ? std::optional(static_cast<int>(count))
             : std::nullopt;
}

std::optional<std::uint64_t> nvml_energy_mj(const std::string& uuid) {
  std::uint64_t energy_mj = 0;
  return ask_nvml("nvmlDeviceGetTotalEnergyConsumption", uuid, &energy_mj) ? std::optional(energy_mj) : std::nullopt;
}

}  // namespace lt
