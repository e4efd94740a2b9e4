#include "tuner/api/workers.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/resource_limits.hpp"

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

std::optional<double> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (*end != '\0' || !(number > 0) || number > 1e9)
    refuse({variable}, "'{}' is not a number above 0 and up to 1e9", text);
  return number;
}

}  // namespace

Command worker_command(const std::string& kind) {
  const char* other = std::getenv("LAUNCHTUNE_WORKER");
  return {other != nullptr ? other : program, "worker", chosen_toolkit().toolkit.nvrtc, kind};
}

PoolOptions usual_pool_options() {
  constexpr double mebibyte = 1 << 20;
  // A quarter of the memory is left to the coordinator and the measurers.
  PoolOptions options{.worker = worker_command("compile"),
                      .jobs = usable_cores(),
                      .cache_folder = default_cache_folder(),
                      .memory_bytes = usable_memory_bytes() / 4 * 3};
  if (const auto mib = number_in("LAUNCHTUNE_CACHE_MIB"))
    options.cache_bytes = static_cast<std::uint64_t>(*mib * mebibyte);
  if (const auto mib = number_in("LAUNCHTUNE_COMPILE_MIB"))
    options.memory_bytes = static_cast<std::uint64_t>(*mib * mebibyte);
  if (const auto seconds = number_in("LAUNCHTUNE_COMPILE_TIMEOUT_S")) options.time_limit = Seconds(*seconds);
  return options;
}

}  // namespace lt
