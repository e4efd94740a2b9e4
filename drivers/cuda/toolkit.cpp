#include "drivers/cuda/toolkit.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>

#include "drivers/system/error.hpp"
#include "drivers/system/process.hpp"
#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr const char* toolkit_variable = "LAUNCHTUNE_CUDA";

std::atomic<int> oldest_wanted_arch = INT_MAX;

Path& parents_nvrtc() {
  static Path nvrtc;
  return nvrtc;
}

// Starting the driver takes a while, so this is asked only where the answer decides.
std::optional<int> oldest_arch_here() {
  if (oldest_wanted_arch < INT_MAX) return oldest_wanted_arch;
  if (!installed_driver_version()) return std::nullopt;
  const SharedLibrary driver("libcuda.so.1");
  int count = 0;
  if (driver.find<decltype(cuInit)>("cuInit")(0) == CUDA_SUCCESS)
    driver.find<decltype(cuDeviceGetCount)>("cuDeviceGetCount")(&count);
  std::optional<int> oldest;
  for (int index = 0; index < count; ++index) {
    const auto get = [&](CUdevice_attribute attribute) {
      int value = 0;
      driver.find<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute")(&value, attribute, index);
      return value;
    };
    const int arch =
        10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    oldest = std::min(arch, oldest.value_or(arch));
  }
  return oldest;
}

ToolkitChoice choose_for_this_machine(const std::vector<Toolkit>& toolkits) {
  const auto [oldest, newest] = std::ranges::minmax(toolkits, {}, &Toolkit::version);
  if (oldest.version / 1000 == newest.version / 1000) return choose_toolkit(toolkits, {});
  return choose_toolkit(toolkits, {installed_driver_version(), oldest_arch_here()});
}

ToolkitChoice find_choice() {
  if (const Path& nvrtc = parents_nvrtc(); !nvrtc.empty()) {
    for (const Toolkit& toolkit : toolkits_in_library_folder(nvrtc.parent_path())) {
      if (toolkit.nvrtc == nvrtc) return {toolkit};
    }
  }
  if (const char* named = std::getenv(toolkit_variable); named != nullptr && *named != '\0') {
    const std::vector<Toolkit> toolkits = toolkits_under(named);
    if (toolkits.empty()) {
      refuse({toolkit_variable},
             "{} holds no NVRTC of CUDA 12 or 13; name a toolkit's root, or a folder that NVIDIA's wheels were "
             "installed into",
             named);
    }
    return {choose_for_this_machine(toolkits).toolkit, fmt::format("{} names it", toolkit_variable)};
  }
  const std::vector<Toolkit> toolkits = installed_toolkits();
  if (toolkits.empty()) {
    fail(Cause::no_gpu, "found no CUDA toolkit 12 or 13 with NVRTC; install one, or name its folder in {}",
         toolkit_variable);
  }
  return choose_for_this_machine(toolkits);
}

// PTX may be too new for another ptxas, and machine code for the driver that this toolkit was chosen for.
bool is_of_another_version(const Path& program) {
  const std::vector<Toolkit> owners = toolkits_under(canonical(program).parent_path().parent_path());
  const int step = program.filename() == "ptxas" ? 1 : 1000;
  return !owners.empty() && std::ranges::none_of(owners, [&](const Toolkit& each) {
    return each.version / step == nvrtc_version() / step;
  });
}

}  // namespace

const ToolkitChoice& chosen_toolkit() {
  static const ToolkitChoice choice = find_choice();
  return choice;
}

void prefer_toolkit_for(int arch) { oldest_wanted_arch = std::min(arch, oldest_wanted_arch.load()); }

void use_toolkit_of(const Path& nvrtc) { parents_nvrtc() = nvrtc; }

const SharedLibrary& nvrtc_library() {
  static const SharedLibrary library(chosen_toolkit().toolkit.nvrtc);
  return library;
}

int nvrtc_version() { return chosen_toolkit().toolkit.version; }

std::optional<int> installed_driver_version() {
  try {
    int version = 0;
    const auto ask = SharedLibrary("libcuda.so.1").find<decltype(cuDriverGetVersion)>("cuDriverGetVersion");
    return ask(&version) == CUDA_SUCCESS ? std::optional(version) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string nvrtc_build() { return fmt::format("{} {}", nvrtc_version(), file_size(chosen_toolkit().toolkit.nvrtc)); }

std::string build_of_library(const void* function) {
  Dl_info found{};
  dladdr(function, &found);
  const Path library = std::filesystem::canonical(found.dli_fname);
  return fmt::format("{} {}", library.filename().string(), file_size(library));
}

std::vector<int> supported_archs() {
  int count = 0;
  nvrtc_library().find<decltype(nvrtcGetNumSupportedArchs)>("nvrtcGetNumSupportedArchs")(&count);
  std::vector<int> archs(static_cast<std::size_t>(count));
  nvrtc_library().find<decltype(nvrtcGetSupportedArchs)>("nvrtcGetSupportedArchs")(archs.data());
  return archs;
}

std::optional<std::string> arch_error(int arch) {
  const std::vector<int> archs = supported_archs();
  if (std::ranges::count(archs, arch) > 0) return std::nullopt;
  return fmt::format("CUDA {} cannot compile for sm_{}, only for {}; install another toolkit, and name it in {}",
                     version_text(nvrtc_version()), arch,
                     join(archs, ", ", [](int each) { return fmt::format("sm_{}", each); }), toolkit_variable);
}

std::vector<Path> toolkit_include_folders() { return chosen_toolkit().toolkit.includes; }

std::vector<Path> toolkit_library_folders() { return chosen_toolkit().toolkit.libraries; }

std::optional<Path> find_toolkit_program(std::string_view name) {
  const bool makes_code = name == "nvcc" || name == "ptxas";
  for (const std::vector<Path>& folders : {chosen_toolkit().toolkit.programs, folders_in_variable("PATH")}) {
    for (const Path& folder : folders) {
      Path program = folder / name;
      if (access(program.c_str(), X_OK) == 0 && !(makes_code && is_of_another_version(program))) return program;
    }
  }
  return std::nullopt;
}

}  // namespace lt
