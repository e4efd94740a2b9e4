#include "tuner/program/plan_environment.hpp"

#include "drivers/system/error.hpp"
#include "tuner/plugin/plan/plan.hpp"

namespace lt::plugin {

Variables::value_type preload_variable(const Path& libraries) {
  const std::string library = libraries / "liblaunchtune_preload.so";
  if (!std::filesystem::exists(library)) fail(Cause::failed, "{} is missing; install it", library);
  if (library.find_first_of(" :") != std::string::npos)
    fail(Cause::failed, "LD_PRELOAD cannot name {}; install launchtune in a folder with no space or colon", library);
  const char* const given = std::getenv("LD_PRELOAD");
  std::string preload = given != nullptr ? given : "";
  // Last, since a sanitizer's runtime must come first.
  if (preload.find(library) == std::string::npos) preload += (preload.empty() ? "" : ":") + library;
  return {"LD_PRELOAD", preload};
}

Variables plan_environment(const Path& plan, const Path& libraries) {
  return {preload_variable(libraries), {plan_variable, std::filesystem::canonical(plan)}};
}

}  // namespace lt::plugin
