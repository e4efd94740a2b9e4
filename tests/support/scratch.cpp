#include "tests/support/scratch.hpp"

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

namespace lt::testing {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "launchtune-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Scratch::write(std::string_view name, std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

}  // namespace lt::testing
