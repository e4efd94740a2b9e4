#include <gmock/gmock.h>

#include <future>
#include <random>

#include "tests/support/orphans.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

const Words in_order{"--strategy", "exhaustive"};

// All 32 blocks, of which 96 is the fastest.
struct Tuning : Project {
  explicit Tuning(const std::string& rules = "") : Project("launch.block = 'auto'\n" + rules) {
    script.time_us = "50 + abs(block_x - 96)";
  }

  std::string winner() const { return to_string(result().best.at(0).config); }

  std::set<std::string> journalled() const {
    std::set<std::string> configs;
    for (const lt::Run& run : exists(path() / "spec.trials.jsonl") ? journal() : Journal()) {
      for (const auto& [stage, trial] : run.entries) {
        if (stage == Stage::trial) configs.insert(to_string(trial.config));
      }
    }
    return configs;
  }
};

TEST(Signals, ShowTheBestSoFarLeaveNothingRunningAndKeepTheEarlierResult) {
  for (const char* fate : {"interrupt", "terminate"}) {
    const Orphanage orphanage;
    Tuning project;
    project.tuned({"--budget", "1"});
    const std::string earlier = read_file(project / "spec.tuned.toml");
    project.script.fate = fmt::format("'{}' if block_x == 160 else 'ok'", fate);
    EXPECT_TRUE(ends_with(project.tune(in_order), 130, {"after 5 configs; the best so far is block=96 at 50"}));
    EXPECT_LT(waitpid(-1, nullptr, WNOHANG), 0) << "a worker outlived the run";
    EXPECT_EQ(read_file(project / "spec.tuned.toml"), earlier);

    project.script.fate = "'ok'";
    project.tuned(in_order);
    EXPECT_THAT(project.requests("trial"), SizeIs(32 - 5));
    EXPECT_EQ(project.winner(), "block=96");
  }
}

TEST(Signals, EndARunThatIsStuckWhereItCannotLookUp) {
  const Orphanage orphanage;
  Tuning project;
  const Descriptor lock = lock_file(project / "spec.trials.jsonl");
  project.script.fate = "'nudge'";
  EXPECT_TRUE(ends_with(project.tune(), 130, {"interrupted"}));
  EXPECT_TRUE(Orphanage::empties());
}

TEST(Kills, AtAnyMomentLoseNoTrialSpoilNoFileAndLeaveNoOrphan) {
  const Orphanage orphanage;
  Tuning project;
  project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "cache";
  project.script.fate = "'abort' if block_x == 640 else 'wrong' if block_x == 32 else 'ok'";
  const Command command =
      with_environment(project.scripted_environment(),
                       {programs_folder() / "launchtune", "tune", project / "spec.toml", "--strategy", "exhaustive"});
  project.tuned();
  const Clock::time_point start = Clock::now();
  project.tuned({"--fresh"});
  const Seconds whole_run = Clock::now() - start;

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the points are to be the same each time
  for (int round = 0; round < 40; ++round) {
    remove(project / "spec.trials.jsonl");
    if (round % 2 == 0) remove(project / "spec.tuned.toml");
    if (round % 10 == 0) remove_all(project / "cache");
    // Each kill but the first hits a resumed run, which has less left to do.
    for (const double most : {1.0, 0.6, 0.6, 0.6, 0.6}) {
      const std::set<std::string> before = project.journalled();
      project.write("requests", "");
      kill_after(whole_run * std::uniform_real_distribution(0.0, most)(random), command);
      ASSERT_TRUE(Orphanage::empties()) << round;

      const Words asked = project.requests("trial");
      const std::set<std::string> after = project.journalled();
      for (const std::string& config : asked) {
        EXPECT_FALSE(before.contains(config)) << round << ": " << config << " was measured twice";
        EXPECT_TRUE(after.contains(config) || config == asked.back()) << round << ": " << config << " was lost";
      }
      if (round % 2 == 1 || exists(project / "spec.tuned.toml")) {
        EXPECT_EQ(project.winner(), "block=96") << round;
      }
    }
    EXPECT_EQ(field(project.tuned(in_order), "trials.ok"), "30") << round;
    EXPECT_EQ(project.winner(), "block=96") << round;
  }
}

TEST(Rivals, OnOneResultJournalAndCacheAllKeepTheirEntries) {
  Tuning project("parameters.tile = [1, 2]\nsizes.n = [1000, 2000]");
  project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "cache";
  std::vector<std::future<ProcessOutput>> runs;
  for (const char* gpu : {"A", "B", "C"}) {
    project.script.device = gpu;
    runs.push_back(std::async(std::launch::async, [&, environment = project.scripted_environment()] {
      return launchtune({"tune", project / "spec.toml", "--strategy", "exhaustive"}, environment);
    }));
  }
  for (std::future<ProcessOutput>& run : runs) EXPECT_TRUE(ends_with(run.get(), 0, {}));

  EXPECT_EQ(join(project.result().best, "", [](const Best& best) { return best.device.name; }), "AABBCC");
  ASSERT_THAT(project.journal(), SizeIs(6));
  for (const lt::Run& run : project.journal())
    EXPECT_EQ(std::ranges::count(run.entries, Stage::trial, &Entry::stage), 64);
  EXPECT_EQ(field(project.tuned({"--fresh"}), "compiles.compiled"), "0");
}

TEST(Disk, ThatIsFullOrReadOnlyIsFoundBeforeTuning) {
  Tuning project;
  create_directory(project / "disk");
  for (const auto& [options, cause] : {std::pair("size=4k", "No space left"), std::pair("ro", "Read-only")}) {
    project.launcher = {
        "unshare", "-rm",           "sh", "-c", R"(mount -t tmpfs -o "$1" none "$2" && shift 2 && exec "$@")", "-",
        options,   project / "disk"};
    if (launchtune({"--version"}, {}, project.launcher).exit_status != 0) GTEST_SKIP() << "this user cannot mount";
    EXPECT_TRUE(ends_with(project.tune({"-o", project / "disk/r.toml"}), 2, {"r.toml: cannot write here", cause}));
    EXPECT_EQ(read_file(project / "requests"), "");
  }
}

TEST(Disk, ThatFillsMidwayCostsNeitherTheOldResultNorTheTrials) {
  Tuning project;
  project.tuned({"--budget", "1"});
  const std::string earlier = read_file(project / "spec.tuned.toml");
  const std::string journal = read_file(project / "spec.trials.jsonl");
  project.write("spec.trials.jsonl", journal + std::string(92'000 - journal.size(), ' ') + "\n");
  project.launcher = {"prlimit", "--fsize=100000"};
  EXPECT_TRUE(ends_with(project.tune(), 1, {"cannot write", "spec.trials.jsonl"}));
  EXPECT_EQ(read_file(project / "spec.tuned.toml"), earlier);

  const std::size_t kept = project.journalled().size();
  EXPECT_GT(kept, 5);
  project.launcher.clear();
  project.tuned();
  EXPECT_THAT(project.requests("trial"), SizeIs(32 - kept));
}

TEST(Disk, ThatLostTheLineWhichOpensARunCostsOnlyThatRun) {
  const Tuning project;
  project.tuned({"--budget", "2"});
  project.write("spec.trials.jsonl", read_file(project / "spec.trials.jsonl").replace(0, 9, 9, '\0'));
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "32");
}

TEST(NewerFormats, AreRefusedByVersionAndNeverRewritten) {
  for (const auto& [file, old] :
       {std::pair("spec.tuned.toml", "format = 2"), std::pair("spec.trials.jsonl", "\"format\":2")}) {
    const Project project;
    project.tuned();
    std::string text = read_file(project / file);
    text.at(text.find(old) + std::string_view(old).size() - 1) = '3';
    project.write(file, text);
    const std::string both = read_file(project / "spec.tuned.toml") + read_file(project / "spec.trials.jsonl");
    EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 2, {file, "format 3"}));
    EXPECT_EQ(read_file(project / "spec.tuned.toml") + read_file(project / "spec.trials.jsonl"), both);
  }
}

// Whose compiler meets that fate at load_cache = "cg".
struct Compiling : Project {
  explicit Compiling(const char* fate) : Project("launch.load_cache = ['default', 'cg', 'ca']") {
    environment = {{"LAUNCHTUNE_CACHE_DIR", path() / "cache"}, {"SCRIPT_COMPILER_FATE", fate}};
    script.compiler_dies_on = "-dlcm=cg";
  }
  std::string failure() const { return trial("block=256 load_cache=cg").measurement.detail; }
};

TEST(Compilers, ThatHangFailOneConfigAndAreNotWaitedForAgain) {
  Compiling project("hang");
  project.environment["LAUNCHTUNE_COMPILE_TIMEOUT_S"] = "600";
  project.set_rules("launch.load_cache = ['default', 'ca']");
  project.tuned();
  project.set_rules("launch.load_cache = ['default', 'cg', 'ca']");
  project.environment["LAUNCHTUNE_COMPILE_TIMEOUT_S"] = "0.3";
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "2");
  EXPECT_EQ(project.failure(), "error: the compiler did not finish within 0.3 s");

  project.script.compiler_dies_on = "";
  EXPECT_EQ(field(project.tuned(), "trials.compile_failed"), "1");
  project.environment["LAUNCHTUNE_COMPILE_TIMEOUT_S"] = "600";
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "3");
  project.environment["LAUNCHTUNE_COMPILE_TIMEOUT_S"] = "soon";
  EXPECT_TRUE(ends_with(project.tune(), 2, {"LAUNCHTUNE_COMPILE_TIMEOUT_S: 'soon' is not a number"}));
}

TEST(Compilers, ThatOutgrowTheirShareOfMemoryGetMoreButNeverMoreThanThereIs) {
  Compiling project("take 600 MiB");
  project.environment["LAUNCHTUNE_COMPILE_MIB"] = "520";
  EXPECT_EQ(field(project.tuned({"--jobs", "2"}), "trials.ok"), "2");
  EXPECT_EQ(project.failure(), "error: the compiler needs more than 520 MiB of memory");
  project.environment["LAUNCHTUNE_COMPILE_MIB"] = "1100";
  EXPECT_EQ(field(project.tuned({"--jobs", "2"}), "trials.ok"), "3");
}

TEST(Losses, OfEveryCandidateEndTheRunEarlyWithTheCommonestCause) {
  Tuning project("launch.carveout = [0, 50, 100]");
  project.script.fate = "'ok' if stage == 'reference' else 'launch_failed' if block_x == 64 else 'wrong'";
  EXPECT_TRUE(ends_with(project.tune(in_order), 1, {"no config is correct", "of 50 are wrong", "stopped early"}));
  EXPECT_FALSE(exists(project / "spec.tuned.toml"));
  EXPECT_THAT(project.tune({"--budget", "200"}).err, AnyOf(HasSubstr("of 96 are"), HasSubstr("of 97 are")));
}

TEST(Losses, InARowAreTheCandidatesOwnWhileTheDefaultStillRuns) {
  Tuning project;
  project.script.fate = "'crashed' if block_x > 640 else 'ok'";
  EXPECT_EQ(field(project.tuned(in_order), "trials.crashed"), "12");
}

TEST(Losses, OfTheWorkerOrTheGpuStopTheRunAndAreHeldAgainstNoConfig) {
  for (const auto& [fate, cause] :
       {std::pair("'abort' if turn > 8 and stage != 'reference' else 'ok'", "lost 6 times in a row"),
        std::pair("'crashed' if turn > 8 else 'ok'", "the reference no longer runs: fails as scripted")}) {
    Tuning project;
    project.script.fate = fate;
    EXPECT_TRUE(ends_with(project.tune(in_order), 1, {cause, "the same command resumes"}));
    EXPECT_LT(project.requests("reference").size(), 8);
    EXPECT_FALSE(exists(project / "spec.tuned.toml"));
    project.script.fate = "'ok'";
    EXPECT_EQ(field(project.tuned(in_order), "trials.ok"), "32");
    EXPECT_THAT(project.requests("trial"), Not(Contains("block=32")));
  }
}

TEST(Losses, InTheFinalRoundOrOfAResumedRunAreHeldAgainstNoConfig) {
  for (const int last_turn : {3, 45}) {
    Tuning project;
    project.tuned({"--budget", "2"});
    project.script.fate = fmt::format("'ok' if stage == 'reference' or turn < {} else 'abort'", last_turn);
    EXPECT_TRUE(ends_with(project.tune(), 1, {"lost 6 times in a row"})) << last_turn;
    project.script.fate = "'ok'";
    EXPECT_EQ(field(project.tuned(), "trials.ok"), "32") << last_turn;
    EXPECT_EQ(project.winner(), "block=96");
  }
}

TEST(Losses, OfAllAndALackOfMemoryAreTriedAgain) {
  for (const char* fate : {"'ok' if stage == 'reference' else 'crashed'", "'crowded' if block_x == 64 else 'ok'"}) {
    Project project("launch.block = [[64], [256]]");
    project.script.fate = fate;
    project.tune();
    project.script.fate = "'ok'";
    EXPECT_EQ(field(project.tuned(), "trials.ok"), "2") << fate;
  }
}

TEST(Losses, FromOutsideAreNoFaultOfTheCandidate) {
  Tuning project;
  project.script.fate = "'killed' if turn == 8 else 'ok'";
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "32");
}

TEST(Sizes, ThatAreRefusedDoNotCostTheOthers) {
  const Project project("sizes.n = [1024, 4096, 2048]\nlaunch.shared_bytes = '100 * n'");
  EXPECT_TRUE(ends_with(project.tune(), 1, {"at n=4096", "cannot launch"}));
  EXPECT_THAT(project.result().best, SizeIs(2));
  EXPECT_TRUE(ends_with(project.tune({"--size", "n=[4096, 8192]"}), 2, {"cannot launch"}));
  EXPECT_THAT(project.requests("trial"), IsEmpty());
}

TEST(TimeOuts, StandStillWhileTheRunIsSuspended) {
  Project project("launch.block = [[64], [256]]");
  project.script.fate = "'suspend' if stage == 'trial' and block_x == 64 else 'ok'";
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "2");
}

TEST(Fresh, StillForgetsEarlierRunsOnceItIsInterrupted) {
  Tuning project;
  project.script.fate = "'crashed' if block_x == 96 else 'ok'";
  project.tuned();
  project.script.fate = "'interrupt' if step == 2 else 'ok'";
  EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 130, {}));
  project.script.fate = "'ok'";
  project.tuned();
  EXPECT_EQ(project.winner(), "block=96");
}

TEST(TimeOuts, ThatAFastConfigCausedLapseWithIt) {
  Project project("launch.block = [[64], [128], [256]]");
  project.script = {.time_us = "100 if block_x == 64 else 1e6", .fate = "'timed_out' if block_x == 128 else 'ok'"};
  project.tuned(in_order);
  project.tuned({"--metrics", "all"});
  EXPECT_THAT(project.requests("trial"), IsEmpty());
  project.set_rules("launch.block = [[128], [256]]");
  project.tuned();
  EXPECT_THAT(project.requests("trial"), ElementsAre("block=128"));
  project.tuned({"--metrics", "all"});
  EXPECT_THAT(project.requests("trial"), IsEmpty());
}

}  // namespace
}  // namespace lt::testing
