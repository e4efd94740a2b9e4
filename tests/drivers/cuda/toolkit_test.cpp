#include <gmock/gmock.h>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/shared_library.hpp"
#include "tests/support/errors.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

TEST(Toolkit, CountsVersionsAsTheDriverDoes) {
  EXPECT_GE(nvrtc_version(), 12000);
  EXPECT_EQ(version_text(12090), "12.9");
  EXPECT_EQ(version_text(13000), "13.0");
}

TEST(Toolkit, ListsItsArchitectures) { EXPECT_THAT(supported_archs(), IsSupersetOf({75, 80, 90})); }

TEST(Toolkit, LooksForProgramsInThePathToo) {
  EXPECT_EQ(find_toolkit_program("sh").value_or("").filename(), "sh");
  EXPECT_EQ(find_toolkit_program("launchtune-absent"), std::nullopt);
}

TEST(Toolkit, LoadsItsLibrariesAndNamesWhatIsMissing) {
  const SharedLibrary nvrtc("libnvrtc.so." + std::to_string(nvrtc_version() / 1000), toolkit_library_folders());
  EXPECT_STREQ(nvrtc.find<const char*(int)>("nvrtcGetErrorString")(0), "NVRTC_SUCCESS");
  EXPECT_THAT(error_of([&] { nvrtc.find<void()>("absent_function"); }), HasSubstr("absent_function"));
  EXPECT_THAT(error_of([] { return SharedLibrary("libabsent.so"); }), HasSubstr("libabsent.so"));
}

}  // namespace
}  // namespace lt::testing
