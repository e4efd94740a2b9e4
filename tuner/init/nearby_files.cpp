#include "tuner/init/nearby_files.hpp"

#include <algorithm>

#include "drivers/system/error.hpp"

namespace lt::draft {
namespace {

std::vector<Path> sources_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".cu" && entry.is_regular_file(ignored))
      files.push_back(entry.path().lexically_normal());
  }
  std::ranges::sort(files);
  return files;
}

bool seems_to_include(const Path& file, const Path& included) {
  try {
    const MappedFile text(file);
    const auto ends_a_name = [&](char closer) {
      return text.bytes().find(included.filename().string() + closer) != std::string_view::npos;
    };
    return ends_a_name('"') || ends_a_name('>');
  } catch (const Error&) {
    return false;
  }
}

// The folder of a file, or one that is `levels` above it.
Path folder_above(const Path& file, int levels) {
  Path folder = file.has_parent_path() ? file.parent_path() : ".";
  for (int level = 0; level < levels; ++level) folder /= "..";
  return folder;
}

}  // namespace

std::vector<Path> possible_includers(const Path& file) {
  constexpr std::size_t most_includers = 8;
  std::vector<Path> others = sources_in(folder_above(file, 0));
  std::ranges::copy(sources_in(folder_above(file, 1)), std::back_inserter(others));
  std::vector<Path> found{file.lexically_normal()};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Path& other : others) {
      const bool is_new = found.size() <= most_includers && std::ranges::count(found, other) == 0;
      if (is_new && seems_to_include(other, found[next])) found.push_back(other);
    }
  }
  found.erase(found.begin());
  return found;
}

std::optional<Path> folder_of_header(const std::string& header, const Path& source) {
  constexpr int most_levels = 3;
  for (int levels = 0; levels <= most_levels; ++levels) {
    for (const char* name : {".", "include", "inc", "common", "Common"}) {
      const Path folder = folder_above(source, levels) / name;
      if (std::error_code ignored; is_regular_file(folder / header, ignored)) return folder.lexically_normal();
    }
  }
  return std::nullopt;
}

}  // namespace lt::draft
