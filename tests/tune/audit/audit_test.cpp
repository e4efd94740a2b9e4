#include "tests/tune/audit/audited_project.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(Audit, PassesAnHonestWinnerInSilence) {
  const Audited project;
  const ProcessOutput tuned = project.tune();
  EXPECT_THAT(tuned.err, AllOf(Not(HasSubstr("audit")), Not(HasSubstr("warning"))));
  EXPECT_EQ(project.winner(), 32);
  EXPECT_TRUE(project.result().best.at(0).audited);
  EXPECT_TRUE(project.result().best.at(0).other_sizes);
}

TEST(Audit, SaysWhatExposedAWinnerAndTakesTheNextBest) {
  const std::map<std::string, std::string> messages{
      {"from -1 to 0", "is wrong with numbers from -1 to 0 in y: fails as scripted"},
      {"other random", "is wrong with other random numbers"},
      {"0x7f7b7f7b", "reads shared memory that it never wrote, and is wrong when shared memory starts as 0x7f7b7f7b"},
      {"start late", "has a race between blocks, and is wrong when some blocks start late"},
      {"scheduling at", "has a race, and is wrong with disturbed scheduling at n="}};
  for (const auto& [check, message] : messages) {
    Audited project;
    project.fail_where(fmt::format("block_x < 128 and '{}' in check", check));
    EXPECT_TRUE(ends_with(project.tune(), 0, {"the audit rejects block=32, which " + message}));
    EXPECT_EQ(project.winner(), 128) << check;
    EXPECT_EQ(field(project.tuned(), "trials.wrong"), "2") << check;
  }
}

TEST(Audit, RejectsAWinnerThatCrashesOrHangsInIt) {
  for (const char* fate : {"crashed", "abort", "timed_out"}) {
    Audited project;
    project.fail_where("block_x == 32 and 'other random' in check", fate);
    project.tuned();
    EXPECT_EQ(project.winner(), 64) << fate;
  }
}

TEST(Audit, RejectsAllThatShareTheFaultWithOneMoreFinalRound) {
  Audited project("launch.carveout = [25, 50]");
  project.fail_where("block_x < 256 and 'other random' in check");
  EXPECT_EQ(times_said(project.tune().err, "the audit rejects"), 1);
  EXPECT_EQ(project.winner(), 256);
}

TEST(Audit, RejectsTheOccupancyApisPickThatTheSearchNeverTried) {
  Project project("launch.block = 'auto'");
  project.script = {.time_us = "1e5 / block_x", .audit = "'wrong' if stage == 'audit' and block_x == 1024 else 'ok'"};
  EXPECT_EQ(field(project.tuned({"--budget", "1"}), "best.0.block.0"), "256");
}

TEST(Audit, DoesNotCountACaseThatTheReferenceFails) {
  Audited project;
  project.script.audit = "('crashed' if stage == 'audit_reference' else 'wrong') if 'from -' in check else 'ok'";
  project.tuned();
  EXPECT_EQ(project.winner(), 32);
}

TEST(Audit, ExcusesADifferenceThatTheLastBitsOfTheInputsExplain) {
  Audited project;
  project.fail_where("'from -200' in check and (block_x == 32 or 'jittered' in check)", "noisy");
  project.tuned();
  EXPECT_EQ(project.winner(), 32);
  project.fail_where("'from -200' in check and block_x == 32", "noisy");
  project.tuned({"--fresh"});
  EXPECT_EQ(project.winner(), 64);
}

TEST(Audit, OnlyWarnsOfARaceThatTheDefaultHasToo) {
  Audited project;
  project.fail_where("'scheduling' in check");
  const ProcessOutput tuned = project.tune();
  EXPECT_EQ(times_said(tuned.err, "warning: the kernel has a race"), 1) << tuned.err;
  EXPECT_EQ(project.winner(), 32);
}

TEST(Audit, RejectsEvenTheDefaultWhereAReferenceKernelAndAnotherConfigAgree) {
  Audited project("verify.reference.name = 'plain'");
  project.script.time_us = "1000 / block_x";
  project.fail_where("block_x > 64 and check == 'with numbers from -1 to 1 in y'");
  project.tuned();
  EXPECT_EQ(project.winner(), 64);
  project.fail_where("check == 'with numbers from -1 to 1 in y'");
  EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 0, {"warning: the kernel is wrong with numbers from -1 to 1"}));
  EXPECT_EQ(project.winner(), 256);
}

TEST(Audit, NeverLeavesAStatedRange) {
  const Audited project(R"(arguments = [{ name = "y", count = "n", range = [1, 2] }, { name = "n", value = "n" }])");
  project.tuned();
  EXPECT_THAT(project.audits(), AllOf(Each(Not(HasSubstr(" in y"))), Contains(HasSubstr("other random numbers"))));
}

TEST(Audit, TakesBackARejectionOnceARangeRulesItsDataOut) {
  Audited project;
  project.fail_where("block_x == 32 and 'from -1 to 1' in check");
  project.tuned();
  ASSERT_EQ(project.winner(), 64);
  project.set_rules(std::string(four_blocks) +
                    R"(arguments = [{ name = "y", count = "n", range = [0, 1] }, { name = "n", value = "n" }])");
  project.tuned();
  EXPECT_EQ(project.winner(), 32);
}

TEST(Audit, WidensIntegersToTheirWholeRange) {
  Audited project("", "short");
  project.fail_where("block_x == 32 and 'from -32768 to 32767' in check");
  project.tuned();
  EXPECT_EQ(project.winner(), 64);
}

TEST(Audit, WarnsOfRandomIntegersThatServeAsIndicesOrCounts) {
  for (const char* fate : {"crashed", "long"}) {
    Audited project("", "int");
    project.script.audit = fmt::format("'{}' if stage == 'audit_reference' and 'to 1023' in check else 'ok'", fate);
    EXPECT_TRUE(ends_with(project.tune(), 0, {"the random integers in y seem to serve as offsets, counts or indices"}));
    EXPECT_THAT(project.audits(), Each(Not(HasSubstr("65535"))));
  }
}

TEST(Audit, RejectsABiasOnlyIfItKeepsItsDirectionOnOtherData) {
  Audited project;
  project.fail_where("block_x == 32", "low");
  EXPECT_TRUE(ends_with(project.tune(), 0, {"block=32, which errs one way", "y is too low by 1% on average"}));
  project.script.audit = "'high' if seed == 2 else 'low'";
  EXPECT_EQ(times_said(project.tune({"--fresh"}).err, "errs one way"), 0);
  EXPECT_EQ(project.winner(), 32);
}

TEST(Audit, RejectsAGainThatFewerThreadsAloneWouldGiveTheDefault) {
  Audited project("verify.rtol = 0.1\nlaunch.grid = [1000]\n# launch.threads =");
  project.script.time_us = "block_x / 8";  // and 10 for the default with fewer blocks
  project.fail_where("check == 'less work' and block_x < 256");
  EXPECT_TRUE(
      ends_with(project.tune(), 0, {"block=32, which does less work: it launches 12.5% of the default's threads"}));
  EXPECT_EQ(project.winner(), 256);
  project.script.audit =
      "'ok' if check != 'less work' or stage == 'audit_reference' else 'wrong' if block_x < 256 else 'long'";
  project.tuned({"--fresh"});
  EXPECT_EQ(project.winner(), 32);
}

TEST(Audit, ResumesWithTheChecksThatAreLeft) {
  Audited project;
  project.fail_where("check == 'at n=4093'", "kill");
  EXPECT_EQ(project.tune().exit_status, 128 + 9);
  project.script.audit = "'ok'";
  project.tuned({"--metrics", "none"});
  EXPECT_THAT(project.requests("trial"), IsEmpty());
  EXPECT_THAT(project.audits(), AllOf(Each(Not(HasSubstr("numbers"))), Contains("ragged block=32 at n=4093")));
}

TEST(Audit, KeepsARejectionWhenResumedAndWhenReplayed) {
  Audited project;
  project.fail_where("block_x == 32 and 'other random' in check");
  project.tuned();
  EXPECT_THAT(project.tune().out, HasSubstr("Nothing has changed"));
  const Document replayed = project.tuned({"--replay", project / "spec.trials.jsonl", "-o", project / "replayed.toml"});
  EXPECT_EQ(field(replayed, "best.0.block.0"), "64");
  EXPECT_EQ(field(replayed, "best.0.other_sizes"), "true");
}

TEST(Audit, OfAResultOfTheFirstReleaseNeedsNoSearch) {
  Audited project;
  project.tuned();
  std::string journal;
  std::istringstream lines(read_file(project / "spec.trials.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    if (times_said(line, R"("check":)") == 0) journal += replace_all(line, R"("format":2)", R"("format":1)") + "\n";
  }
  project.write("spec.trials.jsonl", journal);
  project.write("spec.tuned.toml",
                replace_all(replace_all(read_file(project / "spec.tuned.toml"), "audited = true\n", ""), "format = 2",
                            "format = 1"));

  project.fail_where("block_x == 32 and 'other random' in check");
  project.tuned();
  EXPECT_THAT(project.requests("trial"), IsEmpty());
  EXPECT_EQ(project.winner(), 64);
  EXPECT_TRUE(project.result().best.at(0).audited);
}

// A sanitizer that gives these answers in turn, each a race or nothing, and then ends.
void script_racecheck(Audited& project, const std::vector<std::string>& answers) {
  const std::string end =
      "========= Error: Race reported between Write access at launchtune_known_race+0x20\n========= \n";
  const Path log = project.write("answers", join(answers, end) + end);
  project.environment["LAUNCHTUNE_SANITIZER"] = project.write("sanitizer", fmt::format(R"(#!/bin/sh
[ -e "$0.ran" ] && exit
touch "$0.ran"
while [ "$1" != --log-file ]; do shift; done
cp '{}' "$2"
exec timeout 2 cat <&3 >/dev/null
)",
                                                                                       log.string()));
  std::filesystem::remove(project / "sanitizer.ran");
  std::filesystem::permissions(project / "sanitizer", std::filesystem::perms::owner_all);
}

std::string race_at(std::string_view severity, std::string_view offset) {
  return fmt::format(
      "========= {}: Race reported between Read access at scale+{}\n"
      "=========     and Write access at scale+0x90\n========= \n",
      severity, offset);
}

TEST(Audit, TakesRacecheckAtItsWord) {
  Audited project;
  script_racecheck(project, {race_at("Error", "0x30"), "", "", ""});
  EXPECT_TRUE(
      ends_with(project.tune(), 0,
                {"block=32, which has a race, by compute-sanitizer's racecheck: one warp's read and another's write"}));
  EXPECT_EQ(project.winner(), 64);

  // The second answer is for the default.
  script_racecheck(project, {race_at("Error", "0x30"), ""});
  EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 0, {"other configs do, and this one could not be checked"}));
  EXPECT_EQ(project.winner(), 256);

  project.environment["LAUNCHTUNE_SANITIZER"] = "false";
  EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 0, {"the audit skipped the race check of compute-sanitizer"}));
  EXPECT_EQ(project.winner(), 32);
}

TEST(Audit, RejectsARaceInsideAWarpThatAWiderBlockShowsBetweenWarps) {
  Audited project;
  const auto winner_after = [&](const std::vector<std::string>& answers) {
    script_racecheck(project, answers);
    EXPECT_EQ(project.tune({"--fresh"}).exit_status, 0);
    return project.winner();
  };
  const std::string inside = race_at("Warning", "0x30");
  const std::string between = race_at("Error", "0x30");
  EXPECT_EQ(winner_after({inside, between}), 32) << "it has only one warp";

  project.script.time_us = "block_x + 1000 * (block_x == 32)";
  EXPECT_EQ(winner_after({inside, between, "", "", ""}), 128);
  EXPECT_EQ(winner_after({inside, race_at("Error", "0x70")}), 64) << "that is another race, which it may not have";
  EXPECT_EQ(winner_after({between, inside, between, ""}), 256) << "the default's race inside a warp excuses nothing";

  script_racecheck(project, {inside});
  EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 0, {"the audit skipped the race check of compute-sanitizer"}));
}

}  // namespace
}  // namespace lt::testing
