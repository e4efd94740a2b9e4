#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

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

  void write(const std::string& name, std::string_view bytes);
  void remove(const std::string& name);
  void remove_written();
  std::uint64_t bytes() const;
  void keep() { is_kept_ = true; }

 private:
  Path path_;
  bool is_new_ = false;
  bool is_kept_ = false;
  std::map<std::string, std::uint64_t> written_;  // with the bytes of each
};

}  // namespace lt::plugin
