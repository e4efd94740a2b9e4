#include <gmock/gmock.h>

#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

TEST(Verdicts, LetTheKnobsOfADefaultOutsideTheListsWin) {
  Project project("launch.block = [[128], [512]]\ndefault.block = [256]\nlaunch.carveout = 'auto'");
  project.script.time_us = "70 if block_x == 128 else 50 if block_x == 256 and carveout != 'default' else 100";
  const Document json = project.tuned();
  EXPECT_EQ(field(json, "best.0.block"), "[256,1,1]");
  EXPECT_EQ(field(json, "best.0.time_us"), "50.0");
}

TEST(Verdicts, SurviveRulesThatFailAtBlocksWhichTheSpecDoesNotList) {
  Project project(
      "launch.block = [[128], [256]]\nlaunch.shared_bytes = '4096 // (block_x // 64)'\n"
      "launch.where = ['4096 % (block_x // 64) == 0']");
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "2");
}

TEST(Verdicts, NeverGoToCodeThatWasWrongUnderAnotherCarveout) {
  Project project("launch.block = [[128], [256]]\nlaunch.carveout = 'auto'");
  project.script.time_us = "50 if block_x == 128 else 100";
  project.script.fate = "'wrong' if block_x == 128 and carveout == 'default' and stage == 'final' else 'ok'";
  EXPECT_EQ(field(project.tuned(), "best.0.block"), "[256,1,1]");
  project.script.fate = "'ok'";
  EXPECT_EQ(field(project.tuned(), "best.0.block"), "[256,1,1]") << "on resuming";
}

TEST(Verdicts, DropAKnobThatOnlyLookedBetterAtFirst) {
  Project project("launch.block = [[128], [256]]\nlaunch.carveout = 'auto'");
  project.script.time_us = "100 if block_x != 128 else 60 if carveout == 'default' and stage == 'trial' else 50";
  const Document json = project.tuned();
  EXPECT_EQ(field(json, "best.0.block"), "[128,1,1]");
  EXPECT_EQ(field(json, "best.0.carveout"), "(absent)");
}

TEST(Verdicts, StandAgainstAGuessedBlockThatIsAPowerOfTwo) {
  const Project project("launch.block = 'auto'\nlaunch.where = ['block_x > 256']");
  EXPECT_EQ(field(project.checked(), "default.block"), "[512,1,1]");
}

TEST(Verdicts, PrintMacrosAsTheyWereCompiled) {
  Project project("parameters.FAST = [true, false]\nparameters.GAIN = [0.5]");
  project.write(
      "kernel.cu",
      "#define GAIN 0.1f\n__global__ void scale(float* y, int n) {\n#ifdef FAST\nn++;\n#endif\ny[n] *= GAIN; }");
  project.script.time_us = "100 if FAST else 50";
  const std::string summary = project.tune().out;
  EXPECT_THAT(summary, ::testing::HasSubstr("#define GAIN 0.5f\n"));
  EXPECT_THAT(summary, ::testing::Not(::testing::HasSubstr("#define FAST")));
}

TEST(Verdicts, DoNotBlameTheInputForACompilerThatDiesOnTheDefault) {
  Project project;
  project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "cache";
  project.script.compiler_dies_on = "scale";
  EXPECT_TRUE(ends_with(project.tune(), 1, {"cannot compile the default", "signal 6"}));
}

TEST(Verdicts, SayWhenTheirTimingsWereNotGated) {
  Project project("launch.block = [[128], [256]]");
  EXPECT_EQ(times_said(project.tune().err, "host's delays"), 0);
  project.script.fate = "'ungated' if block_x == 128 else 'ok'";
  EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 0,
                        {"the times of 1 config may include the host's delays", "the times of the final round may"}));
  EXPECT_TRUE(project.trial("block=128").measurement.is_ungated);
  EXPECT_FALSE(project.trial("block=256").measurement.is_ungated);

  project.script.fate = "'ok'";
  EXPECT_EQ(times_said(project.tune().err, "host's delays"), 0);
  EXPECT_THAT(project.requests("trial"), ::testing::ElementsAre("block=128"));
}

TEST(WarmStart, OrdersEvenASearchThatTriesEverything) {
  Project project("launch.block = [[64], [128], [256], [512]]");
  project.script.time_us = "1e5 / block_x";
  project.tuned();
  project.tuned({"--fresh", "--warm-start", project / "spec.trials.jsonl"});
  EXPECT_THAT(project.requests("trial"), ::testing::ElementsAre("block=256", "block=512", "block=128", "block=64"));
}

}  // namespace
}  // namespace lt::testing
