#include <gmock/gmock.h>

#include "drivers/cuda/nvrtc.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tests/support/errors.hpp"
#include "tuner/model/device/device.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Device, SpellsAShapeWithoutItsTrailingOnes) {
  EXPECT_EQ(to_string(Dim3{256}), "256");
  EXPECT_EQ(to_string(Dim3{32, 8}), "32×8");
  EXPECT_EQ(to_string(Dim3{8, 1, 4}), "8×1×4");
}

TEST(Device, TakesEverySpellingOfAnArchitecture) {
  for (const char* text : {"sm_90", "sm_90a", "compute_90", "90", "9.0"}) EXPECT_EQ(parse_arch(text), 90) << text;
  for (const char* text : {"sm_121", "sm_121f", "12.1"}) EXPECT_EQ(parse_arch(text), 121) << text;
}

TEST(Device, RefusesWhatIsNoArchitecture) {
  for (const char* text : {"", "sm_", "a", "9", "-90", "sm_90x", "hopper", "9.", "1.20", "99999999999999"}) {
    EXPECT_THAT(error_of([&] { parse_arch(text); }), HasSubstr("is not an architecture")) << text;
  }
}

TEST(Device, ListsTheKnownArchitecturesForAnUnknownOne) {
  EXPECT_THAT(error_of([] { typical_device(91); }),
              AllOf(HasSubstr("unknown architecture sm_91"), HasSubstr("sm_89, sm_90, sm_100")));
}

TEST(Device, HasTheLimitsThatTheDriverReportsForHopper) {
  const Device device = typical_device(90);
  EXPECT_EQ(device.name, "sm_90");
  EXPECT_EQ(device.shared_bytes_per_sm, 233'472);
  EXPECT_EQ(device.max_shared_bytes, 232'448);
  EXPECT_EQ(device.plain_shared_bytes, 49'152);
}

// ptxas warns of launch bounds that no SM of the architecture can meet.
bool ptxas_accepts(int arch, int threads, int blocks) {
  const std::string ptx = fmt::format(
      ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry k() .maxntid {} .minnctapersm {} {{ ret; }}",
      threads, blocks);
  const CompileOutput output = assemble_ptx({.arch = arch, .files = {{"bounds.ptx", ptx}}});
  return output.ok && output.log.find("warning") == std::string::npos;
}

TEST(Device, HoldsAsManyThreadsAndBlocksAsPtxasAllowsOnEveryArchitecture) {
  for (const int arch : supported_archs()) {
    const Device device = typical_device(arch);
    EXPECT_TRUE(ptxas_accepts(arch, 32, device.max_blocks_per_sm)) << arch;
    EXPECT_FALSE(ptxas_accepts(arch, 32, device.max_blocks_per_sm + 1)) << arch;
    EXPECT_TRUE(ptxas_accepts(arch, 256, device.max_threads_per_sm / 256)) << arch;
    EXPECT_FALSE(ptxas_accepts(arch, 256, device.max_threads_per_sm / 256 + 1)) << arch;
  }
}

}  // namespace
}  // namespace lt::testing
