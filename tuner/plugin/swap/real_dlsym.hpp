#pragma once

#include <dlfcn.h>

#include <atomic>
#include <initializer_list>

namespace lt::plugin {

using Dlsym = void*(void*, const char*) noexcept;

// The C library's, in front of which the preloaded library puts its own.
inline Dlsym* real_dlsym() {
  static std::atomic<Dlsym*> real;
  // The last two are the first versions on x86-64 and on AArch64.
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (real == nullptr) real = reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", version));
  }
  return real;
}

}  // namespace lt::plugin
