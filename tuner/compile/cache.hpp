#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "drivers/cuda/nvrtc.hpp"
#include "drivers/system/files.hpp"

namespace lt {

// $LAUNCHTUNE_CACHE_DIR, else launchtune/ in the user's cache folder.
Path default_cache_folder();

// Compiler outputs on disk, by the hash of their content. It only saves time: an entry that is damaged or cannot be
// written is a miss. When the entries pass the limit, those go that have been unused longest.
class CompileCache {
 public:
  CompileCache(const Path& folder, std::uint64_t limit_bytes);

  std::optional<CompileOutput> find(const std::string& hash) const;
  // False where it could not be written.
  bool store(const std::string& hash, const CompileOutput& output) const;

 private:
  Path path_of(const std::string& hash) const;

  void account_for(std::uint64_t added_bytes) const;
  // Gives the bytes that are left.
  std::uint64_t trim() const;

  Path folder_;
  std::uint64_t limit_bytes_;
};

}  // namespace lt
