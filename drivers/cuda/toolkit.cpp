#include "drivers/cuda/toolkit.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace lt {
namespace {

Path library_of(const void* function) {
  Dl_info library{};
  dladdr(function, &library);
  return std::filesystem::canonical(library.dli_fname);
}

Path nvrtc_library() { return library_of(dlsym(RTLD_DEFAULT, "nvrtcVersion")); }

Path nvrtc_folder() { return nvrtc_library().parent_path(); }

// NVRTC lies in ROOT/lib, ROOT/lib64, ROOT/lib/TRIPLE or ROOT/targets/TARGET/lib.
std::vector<Path> toolkit_folders(std::string_view name) {
  std::vector<Path> folders;
  Path root = nvrtc_folder();
  for (int level = 0; level < 3; ++level) {
    root = root.parent_path();
    if (std::filesystem::is_directory(root / name)) folders.push_back(root / name);
  }
  return folders;
}

}  // namespace

int nvrtc_version() {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  return major * 1000 + minor * 10;
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string nvrtc_build() { return fmt::format("{} {}", nvrtc_version(), std::filesystem::file_size(nvrtc_library())); }

std::string build_of_library(const void* function) {
  const Path library = library_of(function);
  return fmt::format("{} {}", library.filename().string(), std::filesystem::file_size(library));
}

std::vector<int> supported_archs() {
  int count = 0;
  nvrtcGetNumSupportedArchs(&count);
  std::vector<int> archs(static_cast<std::size_t>(count));
  nvrtcGetSupportedArchs(archs.data());
  return archs;
}

std::vector<Path> toolkit_include_folders() {
  for (const Path& folder : toolkit_folders("include")) {
    if (std::filesystem::exists(folder / "cuda_fp16.h")) return {folder, folder / "cccl"};
  }
  return {};
}

std::vector<Path> toolkit_library_folders() {
  std::vector<Path> folders = toolkit_folders("extras/CUPTI/lib64");
  folders.insert(folders.begin(), nvrtc_folder());
  return folders;
}

std::optional<Path> find_toolkit_program(std::string_view name) {
  std::vector<Path> folders = toolkit_folders("bin");
  const char* search_path = std::getenv("PATH");
  std::istringstream entries(search_path != nullptr ? search_path : "");
  for (std::string entry; std::getline(entries, entry, ':');) folders.emplace_back(entry);
  for (const Path& folder : folders) {
    if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

}  // namespace lt
