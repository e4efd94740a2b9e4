#pragma once

// Which code runs on which GPU.
namespace launchtune_runtime {

// sm_90a is {90, 'a'}, which has the instructions of that one chip. An 'f' has those of its family.
struct Target {
  int arch = 0;
  char suffix = 0;
  bool is_ptx = false;
};

constexpr bool is_tegra(int arch) {
  return arch == 53 || arch == 62 || arch == 72 || arch == 87 || arch == 88 || arch == 101 || arch == 110;
}

constexpr bool runs_on(const Target& code, int gpu) {
  if (code.arch >= gpu || code.suffix == 'a') return code.arch == gpu;
  if (code.is_ptx && code.suffix == 0) return true;
  return code.arch / 10 == gpu / 10 && !is_tegra(code.arch) && !is_tegra(gpu);
}

}  // namespace launchtune_runtime
