#include "tuner/program/capture/folder.hpp"

#include <sys/stat.h>

#include <cerrno>

#include "drivers/system/error.hpp"

namespace lt::plugin {

namespace fs = std::filesystem;

CaptureFolder::CaptureFolder(Path path) : path_(std::move(path)), is_new_(mkdir(path_.c_str(), S_IRWXU) == 0) {
  if (!is_new_ && errno != EEXIST) refuse({path_}, "cannot make this folder: {}", system_error_text());
  if (std::error_code ignored; !fs::is_directory(path_, ignored) || !fs::is_empty(path_, ignored)) {
    refuse({path_}, "this is in use; name a new folder, or an empty one");
  }
  fs::permissions(path_, fs::perms::owner_all);
  fs::create_directory(exchange());
}

// NOLINTNEXTLINE(bugprone-exception-escape): these throw only with no memory left
CaptureFolder::~CaptureFolder() {
  std::error_code ignored;
  fs::remove_all(exchange(), ignored);
  if (is_kept_) return;
  remove_written();
  if (is_new_) fs::remove(path_, ignored);
}

void CaptureFolder::remove(const std::string& name) {
  std::error_code ignored;
  if (written_.erase(name) > 0) fs::remove(path_ / name, ignored);
}

void CaptureFolder::remove_written() {
  while (!written_.empty()) remove(std::string(written_.begin()->first));
}

void CaptureFolder::write(const std::string& name, std::string_view bytes) {
  written_[name] = bytes.size();
  replace_file(path_ / name, bytes, /*durable=*/false);
  fs::permissions(path_ / name, fs::perms::owner_read | fs::perms::owner_write);
}

std::uint64_t CaptureFolder::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [name, bytes] : written_) total += bytes;
  return total;
}

}  // namespace lt::plugin
