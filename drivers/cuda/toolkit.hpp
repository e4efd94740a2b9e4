#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/cuda/find_toolkits.hpp"
#include "drivers/system/shared_library.hpp"

// The one CUDA toolkit that this process uses.
namespace lt {

// It is chosen on first use: the one that LAUNCHTUNE_CUDA names, else the newest that suits the driver and the GPUs.
// Fails where there is none.
const ToolkitChoice& chosen_toolkit();
// These two count only before that. The first is for work on an architecture whose GPU need not be here, and the
// second for a worker, which must agree with its parent.
void prefer_toolkit_for(int arch);
void use_toolkit_of(const Path& nvrtc);

const SharedLibrary& nvrtc_library();

// As the driver API counts: 13000 is 13.0.
int nvrtc_version();
// Nothing without a driver. This does not start it.
std::optional<int> installed_driver_version();

// Also tells apart the patch releases of one version, which NVRTC itself does not.
std::string nvrtc_build();
// The same of the library that holds a function. A driver's has its release in its name.
std::string build_of_library(const void* function);

// What NVRTC can compile for: 90 is sm_90.
std::vector<int> supported_archs();
// Why it cannot compile for this one, and what to do.
std::optional<std::string> arch_error(int arch);

std::vector<Path> toolkit_include_folders();
std::vector<Path> toolkit_library_folders();

// A program such as nvcc or nvdisasm: the toolkit's own, else one in PATH that does not belong to another version.
std::optional<Path> find_toolkit_program(std::string_view name);

}  // namespace lt
