#include <gtest/gtest.h>

#include "tests/fuzz/targets.hpp"
#include "tests/support/program.hpp"

namespace lt::testing {
namespace {

TEST(Fuzzing, EverySeedIsReadToItsEnd) {
  for (const FuzzTarget& target : fuzz_targets(source_folder())) {
    EXPECT_FALSE(target.seeds.empty()) << target.name;
    for (const std::string& seed : target.seeds) EXPECT_NO_THROW(target.read(seed)) << target.name << ": " << seed;
  }
}

TEST(Fuzzing, EveryFindingIsReadOrRefused) {
  const std::vector<FuzzTarget> targets = fuzz_targets(source_folder());
  for (const Path& folder : std::filesystem::directory_iterator(source_folder() / "tests/fuzz/findings")) {
    const auto target = std::ranges::find(targets, folder.filename().string(), &FuzzTarget::name);
    ASSERT_NE(target, targets.end()) << folder;
    for (const Path& file : std::filesystem::directory_iterator(folder)) {
      // A string would hide from the sanitizer a read of one byte too many.
      const MappedFile mapped(file);
      const std::vector<char> bytes(mapped.bytes().begin(), mapped.bytes().end());
      try {
        target->read({bytes.data(), bytes.size()});
      } catch (const std::exception& error) {
        EXPECT_NE(dynamic_cast<const Error*>(&error), nullptr) << file << ": " << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace lt::testing
