#pragma once

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "tuner/plugin/plan/variables.hpp"
#include "tuner/plugin/swap/real_dlsym.hpp"

// PyTorch and others that compile with NVRTC give the driver only the cubin. While `optimize` scans a program, the
// preloaded library saves the PTX of each.
namespace lt::plugin {

inline std::atomic<void*> nvrtc_library;  // the first that is asked for its nvrtcGetCUBIN

template <class Output>
int ask_nvrtc(const char* function, void* program, Output* output) {
  return reinterpret_cast<int (*)(void*, Output*)>(real_dlsym()(nvrtc_library, function))(program, output);
}

inline int get_cubin_and_save_ptx(void* program, char* cubin) {
  std::size_t bytes = 0;
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%s/XXXXXX.ptx", std::getenv(ptx_folder_variable));
  char* const text =
      ask_nvrtc("nvrtcGetPTXSize", program, &bytes) == 0 ? static_cast<char*>(std::malloc(bytes)) : nullptr;
  if (const int file = text != nullptr && ask_nvrtc("nvrtcGetPTX", program, text) == 0 ? mkstemps(path.data(), 4) : -1;
      file >= 0) {
    if (write(file, text, bytes) != static_cast<ssize_t>(bytes)) unlink(path.data());
    close(file);
  }
  std::free(text);
  return ask_nvrtc("nvrtcGetCUBIN", program, cubin);
}

// What dlsym gives for nvrtcGetCUBIN.
inline void* find_get_cubin(void* handle) {
  void* const found = real_dlsym()(handle, "nvrtcGetCUBIN");
  if (found == nullptr || std::getenv(ptx_folder_variable) == nullptr) return found;
  void* first = nullptr;
  const bool is_followed = nvrtc_library.compare_exchange_strong(first, handle) || first == handle;
  return is_followed ? reinterpret_cast<void*>(get_cubin_and_save_ptx) : found;
}

}  // namespace lt::plugin
