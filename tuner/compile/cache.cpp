#include "tuner/compile/cache.hpp"

#include <cstdlib>

#include "drivers/hash.hpp"
#include "tuner/formats/wire_types.hpp"

namespace lt {
namespace {

// Changes with the layout of an entry.
constexpr std::string_view layout = "v1";

std::string checksum(std::string_view body) { return Hash().add(body).hex(); }

Path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Path default_cache_folder() {
  if (Path folder = from_environment("LAUNCHTUNE_CACHE_DIR"); !folder.empty()) return folder;
  if (const Path folder = from_environment("XDG_CACHE_HOME"); !folder.empty()) return folder / "launchtune";
  return from_environment("HOME") / ".cache/launchtune";
}

Path CompileCache::path_of(const std::string& hash) const { return folder_ / layout / hash.substr(0, 2) / hash; }

std::optional<CompileOutput> CompileCache::find(const std::string& hash) const {
  try {
    const auto entry = wire::decode<std::vector<std::string>>(read_file(path_of(hash)));
    if (entry.size() != 2 || entry[0] != checksum(entry[1])) return std::nullopt;
    return wire::decode<CompileOutput>(entry[1]);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool CompileCache::store(const std::string& hash, const CompileOutput& output) const {
  const std::string body = wire::encode(output);
  std::error_code ignored;
  std::filesystem::create_directories(path_of(hash).parent_path(), ignored);
  try {
    replace_file(path_of(hash), wire::encode(std::vector{checksum(body), body}), /*durable=*/false);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace lt
