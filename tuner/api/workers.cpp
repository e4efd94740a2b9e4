#include "tuner/api/workers.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

namespace lt {
namespace {

// /proc/self/exe is still this build when the file has been replaced during a run.
std::string find_program() noexcept {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_program), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  if (std::string_view(object->l_name).empty()) return "/proc/self/exe";
  std::error_code ignored;
  return (std::filesystem::canonical(object->l_name, ignored).parent_path() / LAUNCHTUNE_PROGRAM_FROM_LIBRARY)
      .lexically_normal();
}

// Found on loading, since the library's own path may be relative to a working directory that the program then leaves.
const std::string program = find_program();

}  // namespace

Command worker_command(const std::string& kind) {
  const char* other = std::getenv("LAUNCHTUNE_WORKER");
  return {other != nullptr ? other : program, "worker", kind};
}

PoolOptions usual_pool_options() {
  return {.worker = worker_command("compile"), .jobs = usable_cores(), .cache_folder = default_cache_folder()};
}

}  // namespace lt
