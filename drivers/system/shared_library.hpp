#pragma once

#include <span>
#include <string>

#include "drivers/system/files.hpp"

namespace lt {

// A library loaded at run time. It stays loaded: NVIDIA's libraries do not survive being unloaded.
class SharedLibrary {
 public:
  // Takes the one that is loaded, else looks in `folders`, then where the system does. Fails with the loader's reason.
  explicit SharedLibrary(const std::string& name, std::span<const Path> folders = {});

  static bool is_loaded(const std::string& name);

  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
};

}  // namespace lt
