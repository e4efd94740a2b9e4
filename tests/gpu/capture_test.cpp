// What `capture` finds out about a real program's launch.
#include "tests/gpu/plugin_test.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class RealCapture : public Plugin {
 protected:
  std::string captured(const std::string& kernel, const Words& options = {}) {
    return capture(kernel, kernel, options, program("rules", {with_ptx()}));
  }
  std::string captured_with_source(const std::string& kernel) {
    return captured(kernel, {"--source", source("rules")});
  }

  static std::string with_ptx() { return "-arch=" + device().at("arch").text(); }

  // With no config that is wrong.
  Document tuned() {
    Document json = json_of(launchtune({"tune", folder, "--metrics", "none", "--json"}));
    EXPECT_EQ(field(json, "trials.wrong") + field(json, "trials.crashed"), "00") << read_file(folder / "spec.toml");
    return json;
  }
};

TEST_F(RealCapture, ABlockForEachRowKeepsItsGrid) {
  EXPECT_THAT(captured_with_source("block_for_row"),
              ContainsRegex(R"-(shared_bytes = "(4 \* block_x|block_x \* 4)")-"));
  EXPECT_THAT(captured("block_for_row"), AllOf(HasSubstr("grid = [1300]"), HasSubstr("argument_3 == 2048")));
  EXPECT_EQ(field(tuned(), "best.0.grid"), "[1300,1,1]");
}

TEST_F(RealCapture, AWarpForEachRowFollowsTheLaunchSite) {
  EXPECT_THAT(captured_with_source("warp_for_row"),
              AllOf(ContainsRegex(R"-(threads = \["(rows \* 32|32 \* rows)"\])-"), Not(HasSubstr("valid_if"))));
  EXPECT_THAT(captured("warp_for_row"), HasSubstr("threads = [38400]"));
  tuned();
}

TEST_F(RealCapture, AGridStrideLoopGetsAFreeGrid) {
  EXPECT_THAT(captured("strided"), AllOf(HasSubstr("blocks_per_sm * sm_count"), Not(HasSubstr("valid_if"))));
  EXPECT_NE(field(tuned(), "best.0.parameters.blocks_per_sm"), "0");
}

TEST_F(RealCapture, TheBlockFollowsItsMacroOrItsArgument) {
  EXPECT_THAT(captured_with_source("transpose"), HasSubstr(R"(block = ["TILE", "TILE"])"));
  tuned();
  EXPECT_THAT(captured("told_its_block"), HasSubstr(R"(value = "block_x")"));
  tuned();
}

TEST_F(RealCapture, OtherLaunchesTellTheSize) {
  EXPECT_THAT(captured("shrinking"), AllOf(HasSubstr(R"(threads = ["argument_2"])"), Not(HasSubstr("valid_if"))));
}

TEST_F(RealCapture, FindsTheFlagThatGivesTheProgramsCode) {
  const Path fast = program("rules", {with_ptx(), "--use_fast_math"}, "_fast");
  EXPECT_THAT(capture("decay", "decay", {"--source", source("rules")}, fast),
              AllOf(HasSubstr("--use_fast_math"), Not(HasSubstr("default_code"))));
}

TEST_F(RealCapture, KeepsTheHeapAndLeavesFunctionTablesOut) {
  EXPECT_THAT(captured("on_heap"), HasSubstr("heap_bytes = 134217728"));
  EXPECT_THAT(captured_with_source("by_table"), AllOf(HasSubstr("TILE"), Not(HasSubstr("functions"))));
  EXPECT_THAT(captured("by_table"), AllOf(HasSubstr("expected"), Not(HasSubstr("functions"))));
}

TEST_F(RealCapture, ChecksAnOutputThatVariesAsFarAsItCan) {
  EXPECT_THAT(captured("append"), HasSubstr(R"(compare = "sorted")"));
  EXPECT_THAT(captured("stamp"), AllOf(HasSubstr(R"(compare = "none")"), HasSubstr("\nblock = [64]\n")));
}

TEST_F(RealCapture, FillsAnOutputThatTheLaunchLeftAsItWas) {
  EXPECT_THAT(captured("zero"), HasSubstr("count = 4194304"));
  EXPECT_TRUE(ends_with(launchtune({"tune", folder, "--metrics", "none", "--budget", "3"}), 0, {}));
}

TEST_F(RealCapture, CapturesTexturesAndSurfaces) {
  for (const std::string& spec : {captured("resample"), captured_with_source("resample")})
    EXPECT_THAT(spec, AllOf(HasSubstr("surface = [64, 32]"), HasSubstr(R"(address = ["mirror", "wrap"])")));
}

TEST_F(RealCapture, AGridOfBlockSizeCountsClusters) {
  if (parse_arch(device().at("arch").text()) < 90 || nvrtc_version() < 13'000)
    GTEST_SKIP() << "__block_size__ needs sm_90 and CUDA 13";
  ASSERT_THAT(captured_with_source("in_clusters"), HasSubstr("grid = [3]"));
  tuned();
}

}  // namespace
}  // namespace lt::testing
