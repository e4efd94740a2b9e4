#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "drivers/system/files.hpp"

namespace lt::plugin {

// A new or empty folder that only the user can enter. Unless it is kept, nothing that was written to it remains.
class CaptureFolder {
 public:
  explicit CaptureFolder(Path path);
  CaptureFolder(const CaptureFolder&) = delete;
  CaptureFolder& operator=(const CaptureFolder&) = delete;
  ~CaptureFolder();

  const Path& path() const { return path_; }
  // For the plugin. It is on the same disk, since the system's temporary folder may be small.
  Path exchange() const { return path_ / ".partial"; }

  void write(std::string_view name, std::string_view bytes);
  void remove_written();
  std::uint64_t bytes() const { return bytes_; }
  void keep() { is_kept_ = true; }

 private:
  Path path_;
  bool is_new_ = false;
  bool is_kept_ = false;
  std::vector<Path> written_;
  std::uint64_t bytes_ = 0;
};

}  // namespace lt::plugin
