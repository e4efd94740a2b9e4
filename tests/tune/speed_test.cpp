#include <gmock/gmock.h>
#include <set>

#include "tests/support/project.hpp"

// What makes a run quick must not change its outcome.
namespace lt::testing {
namespace {

TEST(OtherKernels, MustCompileWithTheWinnersMacros) {
  Project project("parameters.tile = [1, 2, 4]");
  std::string source =
      read_file(project / "kernel.cu") + "__global__ void picky() { static_assert(tile < 4, \"too wide\"); }\n";
  for (int each = 0; each < 9; ++each) source += fmt::format("__global__ void other{}() {{}}\n", each);
  project.write("kernel.cu", source);
  project.script.time_us = "100 / tile";
  EXPECT_TRUE(
      ends_with(project.tune(), 0, {"the audit rejects block=256 tile=4", "other kernels from compiling", "too wide"}));
  EXPECT_EQ(to_string(project.result().best.at(0).config), "block=256 tile=2");
}

TEST(EarlyCounters, AreReadAgainAtTheEndWhereTheyFail) {
  Project project("parameters.tile = [1, 2, 3, 4]");
  project.script.compiler_dies_on = "tile";
  project.environment["SCRIPT_COMPILER_FATE"] = "slow";
  project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "cache";
  project.script.fate = "'wrong' if stage == 'counters' and turn <= 4 else 'ok'";
  const ProcessOutput tuned = project.tune({"--jobs", "1"});
  EXPECT_EQ(std::ranges::count(project.requests("counters"), "block=256 tile=1"), 2);
  EXPECT_EQ(times_said(tuned.err, "no hardware counters"), 0);
  EXPECT_FALSE(project.result().best.at(0).metrics.empty());
}

TEST(SmallBudget, IsNotSpentBeforeTheFirstResultsAreIn) {
  Project project(
      "parameters.a = 'range(1, 200)'\narguments = [{ name = 'y', count = 'n' }, { name = 'n', value = 'n - a' }]");
  const auto tried_where = [&](const std::string& time_us) {
    project.script.time_us = time_us;
    project.tuned({"--budget", "12", "--jobs", "8", "--fresh"});
    const Words tried = project.requests("trial");
    return std::set(tried.begin(), tried.end());
  };
  EXPECT_NE(tried_where("100 + abs(a - 60)"), tried_where("100 + abs(a - 140)"));
}

TEST(CompilesBeforeTheDriver, AreKeptOnlyWhereTheyFitTheGpu) {
  const auto compiles_and_code = [&](const std::string& likely_arch) {
    Project project("parameters.tile = [1, 2, 4]");
    project.script.time_us = "100 / tile";
    project.environment["SCRIPT_LIKELY_ARCH"] = likely_arch;
    project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "cache";
    const int compiles = std::stoi(field(project.tuned({"--jobs", "1"}), "compiles.compiled"));
    return std::pair(compiles, project.result().best.at(0).code_hash);
  };
  const auto unguessed = compiles_and_code("");
  EXPECT_EQ(compiles_and_code("90"), unguessed);
  const auto misguessed = compiles_and_code("80");
  EXPECT_GT(misguessed.first, unguessed.first);
  EXPECT_EQ(misguessed.second, unguessed.second);
  EXPECT_EQ(compiles_and_code("7"), unguessed) << "what the guess makes fail is no error";
}

TEST(FinalRound, EndsOnceMoreTurnsCouldNotChangeTheVerdict) {
  Project project("launch.block = [[128], [256]]");
  const auto turns_where = [&](const std::string& time_us) {
    project.script.time_us = time_us;
    project.tuned({"--fresh"});
    return std::ranges::count(project.requests("final"), "block=128");
  };
  EXPECT_EQ(turns_where("(90 if block_x == 128 else 100) + step % 5 / 2"), 7) << "a clear win";
  EXPECT_EQ(turns_where("100 + step % 5 / 10"), 7) << "a clear tie";
  EXPECT_EQ(turns_where("(99 if block_x == 128 else 100) + step % 5 / 2"), 31);
  EXPECT_EQ(turns_where("(50 if block_x > 256 else 99 if block_x == 128 else 100) + step % 5 / 2"), 31);
}

TEST(FinalRound, OfAReplayHasTheRecordedTurns) {
  Project project("launch.block = [[128], [256]]");
  for (const char* time_us :
       {"(50 if block_x == 128 else 100) + step / 100", "(99 if block_x == 128 else 100) + step % 5 / 2"}) {
    project.script.time_us = time_us;
    const Document measured = project.tuned({"--fresh"});
    const Document replayed = json_of(project.run(
        "tune", {"--replay", project / "spec.trials.jsonl", "-o", project / "again.toml", "--fresh", "--json"}));
    for (const char* key : {"best.0.time_us", "best.0.spread_us", "best.0.default_us"})
      EXPECT_EQ(field(replayed, key), field(measured, key)) << key << " with " << time_us;
  }
}

TEST(FinalRound, OfThreeTurnsStillShowsAnotherProcess) {
  Project project("launch.block = [[128], [256]]");
  project.environment["SCRIPT_OTHER_PROCESSES"] = "1";
  project.script.time_us = "9e6 if block_x == 256 else 2e6 * (1 + step % 3 / 2 * (stage == 'final'))";
  EXPECT_EQ(field(project.tuned({"--time-limit", "10"}), "best.0.contended"), "true");
  EXPECT_EQ(project.requests("final").size(), 6);
}

TEST(FinalRound, IsShortForALongKernelUnderATimeLimitUnlessItsTimesAreNoisy) {
  Project project("launch.block = [[128], [256]]");
  const auto turns_with = [&](const Words& options) {
    const Document json = project.tuned(options);
    EXPECT_EQ(field(json, "best.0.block"), "[128,1,1]");
    return std::pair(std::ranges::count(project.requests("final"), "block=128"), project.requests("baseline").size());
  };
  project.script.time_us = "4e6 if block_x == 128 else 5e6";
  EXPECT_THAT(turns_with({"--fresh"}), ::testing::Pair(7, 1));
  EXPECT_THAT(turns_with({"--fresh", "--time-limit", "60"}), ::testing::Pair(3, 0));
  EXPECT_THAT(turns_with({"--time-limit", "60"}), ::testing::Pair(0, 0)) << "nothing has changed";
  project.script.time_us =
      "5.1e6 if stage == 'final' and block_x == 128 and step < 7 else 4e6 if block_x == 128 else 5e6";
  EXPECT_GT(turns_with({"--fresh", "--time-limit", "60"}).first, 3);
}

TEST(SpareWorkers, AreNotTakenForAnotherProcessAndHideNone) {
  Project project(four_blocks);
  project.environment["SCRIPT_SPARES"] = "1";
  project.script.power_w = "300";
  project.script.fate = "'slow' if stage == 'trial' else 'ok'";
  project.environment["SCRIPT_OTHER_PROCESSES"] = "1";
  EXPECT_EQ(field(project.tuned({"--objective", "energy"}), "best.0.power_w"), "300.0");
  project.environment["SCRIPT_OTHER_PROCESSES"] = "2";
  EXPECT_TRUE(ends_with(project.tune({"--objective", "energy", "--fresh"}), 0, {"another process is using the GPU"}));
  project.environment["SCRIPT_OTHER_PROCESSES"] = "1";
  for (const char* fate : {"fail", "die"}) {
    project.environment["SCRIPT_SPARES"] = fate;
    EXPECT_TRUE(ends_with(project.tune({"--objective", "energy", "--fresh"}), 0, {"another process is using the GPU"}))
        << fate;
  }
}

TEST(SpareWorkers, TakeOverAfterACrashAndStayAwayFromARunWithNothingNew) {
  Project project("launch.block = [[32], [64], [96], [128], [160], [192], [256]]");
  project.environment["SCRIPT_SPARES"] = "1";
  project.script.time_us = "block_x";
  project.script.fate = "'slow' if stage == 'trial' else 'ok'";
  project.tuned();
  EXPECT_EQ(times_said(read_file(project / "workers"), "opened"), 2);
  project.tuned();
  EXPECT_EQ(times_said(read_file(project / "workers"), "opened"), 3);
  project.script.fate = "'crashed' if block_x in [32, 64, 128, 160] else 'ok'";
  const Document json = project.tuned({"--fresh"});
  EXPECT_EQ(field(json, "best.0.block") + field(json, "trials.crashed"), "[96,1,1]4");
  EXPECT_EQ(project.requests("reference").size(), 5);
  EXPECT_GE(times_said(read_file(project / "workers"), "opened"), 8);
}

TEST(SpareWorkers, TakeOverAfterTheyHaveSatThroughTheFinalRound) {
  Project project(four_blocks);
  project.environment["SCRIPT_SPARES"] = "1";
  project.script.time_us = "block_x";
  project.script.fate = "'crashed' if stage == 'final' and block_x == 32 else 'ok'";
  EXPECT_EQ(field(project.tuned(), "best.0.block"), "[64,1,1]");
  EXPECT_EQ(project.requests("reference").size(), 2);
}

TEST(SpareWorkers, GiveWayWhereTheyLeaveNoRoomForTheData) {
  Project project(four_blocks);
  project.environment["SCRIPT_SPARES"] = "1";
  project.script.time_us = "block_x";
  project.tuned();
  const Words order = project.requests("trial");
  ASSERT_EQ(order.at(1), "block=32");
  // The fourth request is the first spare's reference.
  project.script.fate = "'crashed' if block_x == 32 else 'crowded' if turn == 4 else 'ok'";
  EXPECT_EQ(field(project.tuned({"--fresh"}), "best.0.block"), "[64,1,1]");
}

}  // namespace
}  // namespace lt::testing
