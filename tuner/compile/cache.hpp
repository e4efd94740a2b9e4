#pragma once

#include <optional>
#include <string>

#include "drivers/files.hpp"
#include "drivers/nvrtc.hpp"

namespace lt {

// $LAUNCHTUNE_CACHE_DIR, else launchtune/ in the user's cache folder.
Path default_cache_folder();

// Compiler outputs on disk, by the hash of their content. It only saves time: an entry that is damaged or cannot be
// written is a miss.
class CompileCache {
 public:
  explicit CompileCache(Path folder) : folder_(std::move(folder)) {}

  std::optional<CompileOutput> find(const std::string& hash) const;
  // False where it could not be written.
  bool store(const std::string& hash, const CompileOutput& output) const;

 private:
  Path path_of(const std::string& hash) const;

  Path folder_;
};

}  // namespace lt
