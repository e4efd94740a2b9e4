#include "drivers/cuda/find_toolkits.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "drivers/system/process.hpp"

namespace lt {
namespace {

namespace fs = std::filesystem;

// The folders below `root` that fit a pattern such as "targets/*/lib".
std::vector<Path> folders_like(const Path& root, const Path& pattern) {
  std::vector<Path> folders{root};
  std::error_code absent;
  for (const Path& part : pattern) {
    std::set<Path> next;
    for (const Path& folder : folders) {
      if (part.native().find('*') == std::string::npos) {
        next.insert(folder / part);
        continue;
      }
      for (const Path& entry : fs::directory_iterator(folder, absent)) {
        if (fnmatch(part.c_str(), entry.filename().c_str(), 0) == 0) next.insert(entry);
      }
    }
    folders.clear();
    std::ranges::copy_if(next, std::back_inserter(folders),
                         [&](const Path& each) { return is_directory(each, absent); });
  }
  return folders;
}

template <class Item>
void extend(std::vector<Item>& all, const std::vector<Item>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

// CUDA 12 has a wheel for each part, in nvidia/PART. Else NVRTC lies in ROOT/lib, ROOT/lib64, ROOT/lib/TRIPLE or
// ROOT/targets/TARGET/lib.
std::vector<Path> folders_beside(const Path& library_folder, const Path& name) {
  std::vector<Path> folders;
  Path root = library_folder.parent_path();
  if (root.filename() == "cuda_nvrtc") {
    for (const char* part : {"cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand", "cuda_cupti", "nvjitlink"})
      extend(folders, folders_like(root.parent_path() / part, name));
    return folders;
  }
  for (int level = 0; level < 3; ++level, root = root.parent_path()) extend(folders, folders_like(root, name));
  return folders;
}

std::vector<Path> includes_beside(const Path& library_folder) {
  std::vector<Path> folders = folders_beside(library_folder, "targets/*/include");
  extend(folders, folders_beside(library_folder, "include"));
  const auto main = std::ranges::find_if(folders, [](const Path& each) { return exists(each / "cuda_fp16.h"); });
  if (main == folders.end()) return {};
  return main->parent_path().filename() == "cuda_runtime" ? folders : std::vector{*main, *main / "cccl"};
}

Toolkit toolkit_of(const Path& nvrtc, int version) {
  const Path folder = nvrtc.parent_path();
  Toolkit toolkit{nvrtc, version, {folder}, includes_beside(folder), folders_beside(folder, "bin")};
  // Conda has a link to nvcc there, through which it finds no header.
  std::erase_if(toolkit.programs,
                [](const Path& each) { return each.parent_path().parent_path().filename() == "targets"; });
  for (const char* name : {"extras/CUPTI/lib64", "lib"}) extend(toolkit.libraries, folders_beside(folder, name));
  return toolkit;
}

Path own_prefix() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&own_prefix), &self);
  // For a program this is its argv[0], which need not be a path.
  const bool is_library = Path(self.dli_fname).filename().native().find(".so") != std::string::npos;
  std::error_code ignored;
  return fs::canonical(is_library ? self.dli_fname : "/proc/self/exe", ignored).parent_path().parent_path();
}

std::vector<Path> usual_roots() {
  const Path own = own_prefix();
  // As a wheel, launchtune lies beside NVIDIA's.
  std::vector<Path> roots{own / "lib/launchtune", own, own.parent_path()};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH"})
    extend(roots, folders_in_variable(variable));
  for (const Path& programs : folders_in_variable("PATH")) roots.push_back((programs / "..").lexically_normal());
  for (const Path& home : folders_in_variable("HOME")) roots.push_back(home / ".local");
  roots.emplace_back(LAUNCHTUNE_BUILD_TOOLKIT);
  for (const char* pattern : {"usr/local/cuda*", "opt/cuda*", "opt/nvidia/hpc_sdk/*/*/cuda/*", "usr"})
    extend(roots, folders_like("/", pattern));
  return roots;
}

bool runs_under(const Toolkit& toolkit, const ToolkitNeeds& needs) {
  // A driver runs the machine code of any toolkit of its own major version.
  return toolkit.version / 1000 <= needs.driver_version.value_or(toolkit.version) / 1000;
}

bool knows_the_gpu(const Toolkit& toolkit, const ToolkitNeeds& needs) {
  constexpr int oldest_arch_of_cuda_13 = 75;
  return toolkit.version < 13'000 || needs.oldest_arch.value_or(oldest_arch_of_cuda_13) >= oldest_arch_of_cuda_13;
}

}  // namespace

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::vector<Toolkit> toolkits_in_library_folder(const Path& folder) {
  std::vector<Toolkit> toolkits;
  std::error_code absent;
  for (const int major : {13, 12}) {
    const Path nvrtc = fs::canonical(folder / fmt::format("libnvrtc.so.{}", major), absent);
    // Only the name of this other library tells the minor version.
    for (int minor = 20; minor >= 0 && !absent; --minor) {
      if (std::error_code ignored;
          exists(nvrtc.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor), ignored)) {
        toolkits.push_back(toolkit_of(nvrtc, 1000 * major + 10 * minor));
        break;
      }
    }
  }
  return toolkits;
}

std::vector<Toolkit> toolkits_under(const Path& root) {
  std::vector<Path> folders;
  for (const char* pattern : {"lib64", "lib", "targets/*/lib", "lib/*-linux-gnu"})
    extend(folders, folders_like(root, pattern));
  for (const char* wheels : {".", "nvidia", "lib/python3*/*-packages/nvidia"}) {
    for (const char* part : {"cu13/lib", "cuda_nvrtc/lib"}) extend(folders, folders_like(root, Path(wheels) / part));
  }
  std::vector<Toolkit> toolkits;
  for (const Path& folder : folders) extend(toolkits, toolkits_in_library_folder(folder));
  return toolkits;
}

std::vector<Toolkit> installed_toolkits() {
  std::vector<Toolkit> toolkits;
  for (const Path& folder : folders_in_variable("LD_LIBRARY_PATH"))
    extend(toolkits, toolkits_in_library_folder(folder));
  std::set<Path> seen;
  for (const Path& root : usual_roots()) {
    if (seen.insert(root / "").second) extend(toolkits, toolkits_under(root));
  }
  return toolkits;
}

ToolkitChoice choose_toolkit(std::span<const Toolkit> toolkits, const ToolkitNeeds& needs) {
  const Toolkit& chosen = *std::ranges::max_element(toolkits, {}, [&](const Toolkit& each) {
    return std::tuple(runs_under(each, needs), knows_the_gpu(each, needs), !each.includes.empty(), each.version);
  });
  const Toolkit& newest = *std::ranges::max_element(toolkits, {}, &Toolkit::version);
  if (chosen.version == newest.version) return {chosen, "it is the newest that was found"};
  const std::string flaw = !runs_under(newest, needs)      ? "needs a newer driver"
                           : !knows_the_gpu(newest, needs) ? fmt::format("cannot compile for sm_{}", *needs.oldest_arch)
                                                           : "lacks the headers";
  return {chosen, fmt::format("the newer CUDA {} {}", version_text(newest.version), flaw)};
}

}  // namespace lt
