#include "tuner/program/capture_folder.hpp"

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

void CaptureFolder::remove_written() {
  std::error_code ignored;
  for (const Path& file : written_) fs::remove(file, ignored);
  written_.clear();
  bytes_ = 0;
}

void CaptureFolder::write(std::string_view name, std::string_view bytes) {
  const Path& file = written_.emplace_back(path_ / name);
  replace_file(file, bytes, /*durable=*/false);
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  bytes_ += bytes.size();
}

}  // namespace lt::plugin
