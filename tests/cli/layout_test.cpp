#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "tests/support/program.hpp"

namespace lt::testing {
namespace {

using Folders = std::set<std::string>;

// As in docs/architecture.md. A folder may also include what the folders that it uses do.
const std::map<std::string, Folders> uses{
    {"drivers/system", {}},
    {"drivers/cuda", {"drivers/system"}},
    {"tuner/expression", {"drivers/system"}},
    {"tuner/model", {"drivers/cuda", "tuner/expression"}},
    {"tuner/formats", {"tuner/model"}},
    {"tuner/search", {"tuner/model"}},
    {"tuner/source", {"tuner/model"}},
    {"tuner/ptx", {"tuner/model"}},
    {"tuner/compile", {"tuner/source", "tuner/ptx"}},
    {"tuner/measure", {"tuner/formats"}},
    {"tuner/workers", {"tuner/measure"}},
    {"tuner/tune", {"tuner/search", "tuner/compile", "tuner/workers", "tuner/formats"}},
    {"tuner/init", {"tuner/source", "tuner/compile"}},
    {"tuner/header", {"tuner/compile", "tuner/formats"}},
    {"tuner/report", {"tuner/formats", "tuner/plugin/plan"}},
    {"tuner/plugin/messages", {"drivers/cuda"}},
    {"tuner/plugin/plan", {"drivers/cuda"}},
    {"tuner/plugin/swap", {"tuner/plugin/plan"}},
    {"tuner/plugin", {"tuner/plugin/messages"}},
    {"tuner/program", {"tuner/plugin/messages", "tuner/plugin/plan", "tuner/init", "tuner/tune"}},
    {"tuner/api", {"tuner/tune", "tuner/header", "tuner/report"}},
    {"tuner/python", {"tuner/api"}},
    {"tuner/cli", {"tuner/api", "tuner/program"}},
};

// The innermost one in the table; empty if there is none.
std::string folder_of(const Path& file) {
  Path folder = file.parent_path();
  while (!folder.empty() && !uses.contains(folder)) folder = folder.parent_path();
  return folder;
}

bool may_include(const std::string& folder, const std::string& other) {
  return folder == other ||
         std::ranges::any_of(uses.at(folder), [&](const std::string& used) { return may_include(used, other); });
}

std::vector<Path> code_in(const Folders& tops) {
  std::vector<Path> files;
  for (const std::string& top : tops) {
    for (const Path& file : std::filesystem::recursive_directory_iterator(source_folder() / top)) {
      if (file.extension() == ".cpp" || file.extension() == ".hpp")
        files.push_back(file.lexically_relative(source_folder()));
    }
  }
  return files;
}

// Those between quotes, which are the project's own.
std::vector<std::string> includes_of(const Path& file) {
  constexpr std::string_view opening = "#include \"";
  std::vector<std::string> includes;
  std::istringstream lines(read_file(source_folder() / file));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(opening)) includes.push_back(line.substr(opening.size(), line.rfind('"') - opening.size()));
  }
  return includes;
}

TEST(Layout, EachFolderIncludesOnlyWhatItUses) {
  std::size_t seen = 0;
  for (const Path& file : code_in({"drivers", "tuner"})) {
    ASSERT_NE(folder_of(file), "") << file << " is in no folder of the table";
    for (const std::string& include : includes_of(file)) {
      EXPECT_TRUE(may_include(folder_of(file), folder_of(include))) << file << " includes " << include;
      ++seen;
    }
  }
  EXPECT_GT(seen, 0);
}

TEST(Layout, ThePluginIncludesNothingThatCompilesOrLaunches) {
  for (const Path& file : code_in({"tuner/plugin"})) {
    for (const std::string& include : includes_of(file)) {
      const Folders barred{"nvrtc", "nvcc", "nvjitlink", "toolkit", "driver_api", "handles", "cupti_profiler"};
      EXPECT_FALSE(barred.contains(Path(include).stem())) << file << " includes " << include;
    }
  }
}

TEST(Layout, NoFolderHasMoreThanTwentyUnits) {
  std::map<Path, std::set<Path>> units;
  for (const Path& file : code_in({"drivers", "tuner", "tests"})) units[file.parent_path()].insert(file.stem());
  for (const auto& [folder, names] : units) EXPECT_LE(names.size(), 20) << folder;
}

TEST(Layout, TheManualDescribesEachFolder) {
  const std::string manual = read_file(source_folder() / "docs/architecture.md");
  for (const auto& [folder, used] : uses) EXPECT_NE(manual.find("| `" + folder + "/` |"), std::string::npos) << folder;
}

}  // namespace
}  // namespace lt::testing
