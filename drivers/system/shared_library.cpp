#include "drivers/system/shared_library.hpp"

#include <dlfcn.h>

#include "drivers/system/error.hpp"

namespace lt {

SharedLibrary::SharedLibrary(const std::string& name, std::span<const Path> folders) {
  handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
  if (handle_ != nullptr) return;
  for (const Path& folder : folders) {
    handle_ = dlopen((folder / name).c_str(), RTLD_NOW);
    if (handle_ != nullptr) return;
  }
  handle_ = dlopen(name.c_str(), RTLD_NOW);
  if (handle_ == nullptr) throw Error(Cause::failed, dlerror());
}

bool SharedLibrary::is_loaded(const std::string& name) {
  return dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) throw Error(Cause::failed, dlerror());
  return address;
}

}  // namespace lt
