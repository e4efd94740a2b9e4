#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drivers/system/files.hpp"

// Which CUDA toolkits are installed, and which of them suits a machine. Nothing here loads a library.
namespace lt {

// It is known by its NVRTC, since that is the one part that every form of it has.
struct Toolkit {
  Path nvrtc;
  int version = 0;  // as the driver API counts: 13000 is 13.0
  std::vector<Path> libraries;
  std::vector<Path> includes;  // none where it lacks the headers that kernels include
  std::vector<Path> programs;
};

// "13.0"
std::string version_text(int version);

// Of CUDA 12 or 13, whose NVRTC is in this folder.
std::vector<Toolkit> toolkits_in_library_folder(const Path& folder);
// Under a toolkit's root, a conda environment, or a folder that wheels were installed into.
std::vector<Toolkit> toolkits_under(const Path& root);
// In all the places that docs/toolkits.md lists, in that order.
std::vector<Toolkit> installed_toolkits();

struct ToolkitNeeds {
  std::optional<int> driver_version;
  std::optional<int> oldest_arch;
};

struct ToolkitChoice {
  Toolkit toolkit;
  std::string reason;
};

// The newest that meets the needs. Where none does, the one that comes nearest, so that its user can say what is wrong.
ToolkitChoice choose_toolkit(std::span<const Toolkit> toolkits, const ToolkitNeeds& needs);

}  // namespace lt
