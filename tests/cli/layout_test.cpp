#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "tests/support/program.hpp"

namespace lt::testing {
namespace {

// Each uses only those before it.
constexpr auto layers = std::to_array<std::string_view>({"drivers/", "tuner/model/", "tuner/formats/", "tuner/search/",
                                                         "tuner/compile/", "tuner/measure/", "tuner/run/",
                                                         "tuner/emit/", "tuner/api/", "tuner/plugin/", "tuner/cli/"});

auto layer_of(std::string_view path) {
  return std::ranges::find_if(layers, [&](std::string_view layer) { return path.starts_with(layer); });
}

// Those between quotes, which are the project's own.
std::vector<std::string> includes_of(const Path& file) {
  constexpr std::string_view opening = "#include \"";
  std::vector<std::string> includes;
  std::istringstream lines(read_file(file));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(opening)) includes.push_back(line.substr(opening.size(), line.rfind('"') - opening.size()));
  }
  return includes;
}

TEST(Layers, EachFolderIncludesOnlyThoseAboveIt) {
  std::size_t seen = 0;
  for (const char* top : {"drivers", "tuner"}) {
    for (const Path& file : std::filesystem::recursive_directory_iterator(source_folder() / top)) {
      if (file.extension() != ".cpp" && file.extension() != ".hpp") continue;
      const std::string name = file.lexically_relative(source_folder());
      ASSERT_NE(layer_of(name), layers.end()) << name << " is in no layer";
      for (const std::string& include : includes_of(file)) {
        EXPECT_TRUE(layer_of(include) <= layer_of(name)) << name << " includes " << include;
        ++seen;
      }
    }
  }
  EXPECT_GT(seen, 0);
}

}  // namespace
}  // namespace lt::testing
