#include <gmock/gmock.h>

#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr const char* best_at_128 = "50 + abs(block_x - 128)";

// Tunes with the scripted worker, and keeps only the journal, under another name.
std::string record(Project& project) {
  project.script.time_us = best_at_128;
  project.tuned();
  std::filesystem::remove(project / "spec.tuned.toml");
  std::filesystem::rename(project / "spec.trials.jsonl", project / "recorded.jsonl");
  return project / "recorded.jsonl";
}

TEST(Resume, MeasuresOnlyWhatTheJournalLacksUnlessFresh) {
  Project project(four_blocks);
  project.script.fate = "'abort' if block_x == 64 else 'ok'";
  project.tuned();
  project.set_rules("launch.block = [[32], [64], [128], [256], [512]]");
  EXPECT_THAT(project.tune().out, HasSubstr("5 configs, 4 correct, 4 from the journal"));
  EXPECT_THAT(project.requests("trial"), ElementsAre("block=512"));
  EXPECT_THAT(project.requests("final"), Contains("block=256"));

  project.tuned({"--fresh"});
  EXPECT_THAT(project.requests("trial"), SizeIs(5));
  EXPECT_THAT(project.journal(), SizeIs(3));
}

TEST(Resume, AFinishedRunWithAutomaticKnobsHasNothingLeftToTry) {
  Project project(std::string(four_blocks) + "launch.max_registers = \"auto\"\nlaunch.carveout = \"auto\"");
  project.script.time_us = "50 + abs(block_x - 128) - (10 if carveout == 100 else 0)";
  const Document first = project.tuned();
  const Document second = project.tuned();
  EXPECT_THAT(project.requests("trial"), IsEmpty());
  EXPECT_EQ(field(second, "best"), field(first, "best"));
  EXPECT_EQ(field(second, "trials"), field(first, "trials"));
}

TEST(Resume, CountsEarlierTrialsAgainstTheBudget) {
  const Project project(R"(launch.block = "auto")");
  project.tuned({"--budget", "5"});
  EXPECT_EQ(field(project.tuned({"--budget", "8"}), "trials.ok"), "8");
  EXPECT_THAT(project.requests("trial"), SizeIs(3));
}

TEST(Resume, AConfigThatTheSpecNoLongerAllowsCannotWin) {
  Project project(four_blocks);
  project.script.time_us = best_at_128;
  project.tuned();
  project.set_rules(std::string(four_blocks) + R"(launch.where = ["block_x != 128"])");
  EXPECT_EQ(field(project.tuned(), "best.0.block"), "[64,1,1]");
}

TEST(Resume, TrustsNoTrialFromAnotherSetUp) {
  const Project project(four_blocks);
  project.tuned();
  for (const char* change : {"verify.rtol = 0.5", R"(measure.l2 = "warm")",
                             R"(arguments = [{ name = "y", count = "2 * n" }, { name = "n", value = "n" }])"}) {
    project.set_rules(std::string(four_blocks) + change);
    project.tuned();
    EXPECT_THAT(project.requests("trial"), SizeIs(4)) << change;
  }
}

TEST(Resume, AnInterruptExitsWith130AndLosesNothing) {
  Project project(four_blocks);
  project.script = {.time_us = best_at_128, .fate = "'interrupt' if block_x == 128 else 'ok'"};
  EXPECT_TRUE(ends_with(project.tune({"--strategy", "exhaustive"}), 130, {"interrupted after", "resumes"}));
  EXPECT_FALSE(std::filesystem::exists(project / "spec.tuned.toml"));
  const std::size_t finished = project.requests("trial").size() - 1;

  project.write("spec.trials.jsonl", read_file(project / "spec.trials.jsonl") + R"({"type":"trial","run":"a)");
  project.script.fate = "'ok'";
  EXPECT_EQ(field(project.tuned(), "best.0.block"), "[128,1,1]");
  EXPECT_THAT(project.requests("trial"), SizeIs(4 - finished));
  EXPECT_THAT(project.journal(), SizeIs(2));
}

TEST(Results, ARunReplacesOnlyItsOwnDevicesEntry) {
  Project project(four_blocks);
  const auto tune_on = [&](const char* device, int best_block) {
    project.script = {.time_us = fmt::format("50 + abs(block_x - {})", best_block), .device = device};
    project.tuned({"--fresh"});
  };
  tune_on("B", 32);
  tune_on("A", 64);
  tune_on("B", 128);
  const auto entry = [](const Best& best) { return best.device.name + " " + to_string(best.config); };
  EXPECT_EQ(join(project.result().best, ", ", entry), "A block=64, B block=128");
}

TEST(Results, TheJournalLiesBesideTheOutput) {
  const Project project;
  project.tuned({"-o", project / "out/fast.toml"});
  EXPECT_THAT(read_file(project / "out/fast.toml"), HasSubstr(R"(spec = "../spec.toml")"));
  EXPECT_TRUE(std::filesystem::exists(project / "out/fast.trials.jsonl"));
  EXPECT_FALSE(std::filesystem::exists(project / "spec.trials.jsonl"));
}

TEST(Results, NeverOverwritesAFileThatIsNoResult) {
  const Project project;
  for (const char* name : {"spec.toml", "kernel.cu"}) {
    const std::string before = read_file(project / name);
    EXPECT_TRUE(ends_with(project.tune({"-o", project / name}), 2, {name}));
    EXPECT_EQ(read_file(project / name), before);
  }
}

TEST(Replay, RepeatsARunAndSaysThatItIsAReplay) {
  Project project(std::string(four_blocks) + "parameters.tile = [1, 13]\nlaunch.carveout = \"auto\"");
  project.script = {.time_us = best_at_128, .fate = "'abort' if block_x == 32 else 'ok'"};
  const Document measured = project.tuned();
  const Words replaying{"--replay", project / "spec.trials.jsonl", "-o", project / "again.toml"};
  const ProcessOutput finished = project.run("tune", replaying);
  EXPECT_TRUE(ends_with(finished, 0, {"replaying: scale on Scripted GPU"}));
  EXPECT_THAT(finished.out, HasSubstr("REPLAYED"));

  const Document replayed = parse_toml(read_file(project / "again.toml"), "again.toml");
  for (const Document& part : measured.at("best").items().front().entries()) {
    EXPECT_EQ(field(replayed, "best.0." + part.key()), part.key() == "measured" ? R"("replay")" : to_json(part));
  }
  Words as_json = replaying;
  as_json.emplace_back("--json");
  EXPECT_EQ(field(json_of(project.run("tune", as_json)), "trials"), field(measured, "trials"));
}

TEST(Replay, NeverReplacesAMeasuredEntryNorStandsInForAMeasurement) {
  Project project(four_blocks);
  const std::string recording = record(project);
  EXPECT_EQ(project.run("tune", {"--replay", recording}).exit_status, 0);
  project.script.time_us = "block_x";
  project.tuned();
  EXPECT_THAT(project.requests("trial"), SizeIs(4));

  const std::string measured = read_file(project / "spec.tuned.toml");
  EXPECT_THAT(measured, HasSubstr(R"(measured = "gpu")"));
  const ProcessOutput finished = project.run("tune", {"--replay", recording});
  EXPECT_TRUE(ends_with(finished, 0, {"keeps its measured entry"}));
  EXPECT_THAT(finished.out, Not(HasSubstr("Wrote")));
  EXPECT_EQ(read_file(project / "spec.tuned.toml"), measured);
}

TEST(Replay, SkipsWhatWasNotRecordedAndWarnsOfOtherCode) {
  Project project(four_blocks);
  const std::string recording = record(project);
  project.set_rules("launch.block = [[64], [256], [512]]");
  project.write("kernel.cu", "__global__ void scale(float* y, int n) { y[n] = 1; }");
  const ProcessOutput finished = project.run("tune", {"--replay", recording});
  EXPECT_TRUE(ends_with(finished, 0, {"was recorded from other code"}));
  EXPECT_THAT(finished.out, HasSubstr("1 skipped: block=512: not recorded in recorded.jsonl"));
  EXPECT_EQ(project.result().best.at(0).config.block, Dim3{64});

  EXPECT_TRUE(ends_with(project.run("tune", {"--replay", recording, "--size", "n=5"}), 2, {"no run at n=5", "n=4096"}));
  EXPECT_TRUE(ends_with(project.run("tune", {"--replay", project / "kernel.cu"}), 2, {"kernel.cu:1", "journal"}));
}

TEST(Replay, EveryRecordingInTheGalleryStillFitsItsSpec) {
  bool found = false;
  for (const Path& recording : std::filesystem::directory_iterator(source_folder() / "configs")) {
    if (!recording.string().ends_with(".recorded.jsonl")) continue;
    found = true;
    const Scratch scratch;
    const Path spec = recording.parent_path() / recording.stem().replace_extension(".toml");
    const ProcessOutput finished =
        launchtune({"tune", spec, "--replay", recording, "-o", scratch / "r.toml", "--json"});
    EXPECT_THAT(finished.err, Not(HasSubstr("warning")));
    const Document json = json_of(finished);
    EXPECT_EQ(field(json, "best.0.measured"), R"("replay")") << spec;
    EXPECT_EQ(field(json, "best.0.verdict"), R"("faster")") << spec;
    EXPECT_NE(field(json, "best.0.metrics.achieved_occupancy"), "(absent)") << spec;
  }
  EXPECT_TRUE(found) << "configs/ holds no recording";
}

TEST(ReplayCommand, ScoresAStrategyOnACsv) {
  const Scratch scratch;
  const Path csv = scratch.write("r.csv", "tile,status,time_ms\n1,ok,4\n2,crashed,\n3,ok,1\n4,ok,2\n");
  const Document all = json_of(launchtune({"replay", csv, "--strategy", "exhaustive", "--seeds", "1", "--json"}));
  EXPECT_EQ(all.at("score").number(), 1);
  EXPECT_THAT(all.at("runs").items().front().items(), SizeIs(4));

  const std::vector<double> score_of_row{0.25, 0, 1, 0.5};
  const Document one =
      json_of(launchtune({"replay", csv, "--strategy", "random", "--budget", "1", "--seeds", "8", "--json"}));
  ASSERT_THAT(one.at("runs").items(), SizeIs(8));
  double score = 0;
  for (const Document& run : one.at("runs").items()) {
    ASSERT_THAT(run.items(), SizeIs(1));
    score += score_of_row.at(static_cast<std::size_t>(run.items().front().integer())) / 8;
  }
  EXPECT_DOUBLE_EQ(one.at("score").number(), score);
}

TEST(ReplayCommand, ScoresAStrategyOnAJournal) {
  Project project(R"(launch.block = "auto")");
  const std::string recording = record(project);
  EXPECT_THAT(launchtune({"replay", recording, "--strategy", "exhaustive"}).out, HasSubstr("32 of 32 configs"));
  EXPECT_EQ(
      field(json_of(launchtune({"replay", recording, "--budget", "1", "--warm-start", recording, "--json"})), "score"),
      "1.0");
}

TEST(ReplayCommand, ReadsARecordingWhateverItsName) {
  const Project project;
  for (const char* name : {"r.csv", "r.tsv", "r.TXT", "r"}) {
    const Path file = project.write(name, "tile\tstatus\ttime_ms\n1\tok\t4\n2\tok\t3\n");
    EXPECT_THAT(launchtune({"replay", file}).out, HasSubstr("2 of 2 configs")) << name;
  }
  for (const char* command : {"import", "report"})
    EXPECT_TRUE(ends_with(launchtune({command, project / "r.tsv", "-o", project / "out"}), 2, {"'launchtune replay'"}));
}

TEST(ReplayCommand, RefusesAResult) {
  const Project project;
  project.tuned();
  EXPECT_TRUE(ends_with(launchtune({"replay", project / "spec.tuned.toml"}), 2, {"holds only the winners"}));
}

TEST(WarmStart, ServesEachSetOfSizesFromTheNearest) {
  Project earlier("launch.block = 'auto'\nsizes.n = [1000, 100000]");
  earlier.script = {.time_us = "50 + abs(block_x - (96 if n == 1000 else 736))"};
  earlier.tuned();
  const std::string csv = earlier / "all.csv";
  ASSERT_TRUE(ends_with(launchtune({"export", earlier / "spec.tuned.toml", "--format", "csv", "-o", csv}), 0, {}));
  EXPECT_TRUE(ends_with(launchtune({"replay", csv}), 0, {"may mix several GPUs or sets of sizes"}));
  const Project project("launch.block = 'auto'\nsizes.n = [2000, 90000]");
  for (const char* file : {"spec.tuned.toml", "spec.trials.jsonl", "all.csv"}) {
    project.tuned({"--fresh", "--budget", "2", "--warm-start", earlier / file});
    EXPECT_THAT(project.requests("trial"), ElementsAre("block=256", "block=96", "block=256", "block=736")) << file;
  }
}

TEST(WarmStart, TriesAnotherRunsWinnerRightAfterTheDefault) {
  Project earlier(R"(launch.block = "auto")");
  earlier.script = {.time_us = "50 + abs(block_x - 736)", .device = "Another GPU"};
  earlier.tuned();
  const Project project(R"(launch.block = "auto")");
  for (const char* file : {"spec.tuned.toml", "spec.trials.jsonl"}) {
    project.tuned({"--fresh", "--budget", "2", "--warm-start", earlier / file});
    EXPECT_THAT(project.requests("trial"), ElementsAre("block=256", "block=736")) << file;
  }
  const Path unrelated = project.write("r.csv", "depth,status,time_ms\n1,ok,4\n2,ok,3\n");
  EXPECT_TRUE(ends_with(project.tune({"--warm-start", unrelated}), 0, {"r.csv has no config that fits"}));
}

}  // namespace
}  // namespace lt::testing
