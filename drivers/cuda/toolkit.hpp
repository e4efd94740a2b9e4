#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/system/files.hpp"

// The CUDA toolkit in use is the one whose NVRTC this process has loaded.
namespace lt {

// As the driver API counts: 13000 is 13.0.
int nvrtc_version();
std::string version_text(int version);

// Also tells apart the patch releases of one version, which NVRTC itself does not.
std::string nvrtc_build();
// The same of the library that holds a function. A driver's has its release in its name.
std::string build_of_library(const void* function);

// What NVRTC can compile for: 90 is sm_90.
std::vector<int> supported_archs();

std::vector<Path> toolkit_include_folders();
std::vector<Path> toolkit_library_folders();

// A program such as nvcc or nvdisasm: the toolkit's own, else the one in PATH.
std::optional<Path> find_toolkit_program(std::string_view name);

}  // namespace lt
