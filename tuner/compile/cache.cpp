#include "tuner/compile/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "drivers/system/hash.hpp"

namespace lt {
namespace {

// Changes with the layout of an entry.
constexpr std::string_view layout = "v1";

std::string checksum(const std::string& hash, std::string_view body) { return Hash().add(hash).add(body).hex(); }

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

CompileCache::CompileCache(const Path& folder, std::uint64_t limit_bytes)
    : folder_(folder / layout), limit_bytes_(limit_bytes) {}

Path CompileCache::path_of(const std::string& hash) const { return folder_ / hash.substr(0, 2) / hash; }

std::optional<CompileOutput> CompileCache::find(const std::string& hash) const {
  try {
    const auto entry = wire::decode<std::vector<std::string>>(read_file(path_of(hash)));
    if (entry.size() != 2 || entry[0] != checksum(hash, entry[1])) return std::nullopt;
    utimensat(AT_FDCWD, path_of(hash).c_str(), nullptr, 0);  // marks it as used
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
    const std::string entry = wire::encode(std::vector{checksum(hash, body), body});
    replace_file(path_of(hash), entry, /*durable=*/false);
    account_for(entry.size());
    return true;
  } catch (const Error&) {
    return false;
  }
}

// A running total spares all but a few calls the walk through the folders.
void CompileCache::account_for(std::uint64_t added_bytes) const {
  const Descriptor tally = lock_file(folder_ / "total");
  std::uint64_t total = 0;
  const bool is_known = pread(tally.get(), &total, sizeof total, 0) == sizeof total;
  total = is_known && total <= limit_bytes_ && added_bytes <= limit_bytes_ - total ? total + added_bytes : trim();
  if (pwrite(tally.get(), &total, sizeof total, 0) != sizeof total) fail(Cause::failed, "{}", system_error_text());
}

std::uint64_t CompileCache::trim() const {
  std::multimap<std::filesystem::file_time_type, std::pair<Path, std::uint64_t>> by_use;
  std::uint64_t total = 0;
  std::error_code error;
  for (const Path& shelf : std::filesystem::directory_iterator(folder_, error)) {
    for (const Path& file : std::filesystem::directory_iterator(shelf, error)) {
      // The folder is the user's choice, so nothing goes that is not named as an entry is.
      const std::string name = file.filename();
      if (name.find_first_not_of("0123456789abcdef") < 32 || name.size() < 32 || name.substr(0, 2) != shelf.filename())
        continue;
      const std::uint64_t bytes = std::filesystem::file_size(file, error);
      if (error) continue;
      by_use.emplace(std::filesystem::last_write_time(file, error), std::pair(file, bytes));
      total += bytes;
    }
  }
  const std::uint64_t goal = total > limit_bytes_ ? limit_bytes_ / 4 * 3 : total;
  for (auto oldest = by_use.begin(); total > goal; ++oldest) {
    std::filesystem::remove(oldest->second.first, error);
    total -= oldest->second.second;
  }
  return total;
}

}  // namespace lt
