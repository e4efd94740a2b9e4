#include <cuda.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "drivers/cuda/toolkit.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

void expect_trial(const Project& project, const std::string& config, Status status, const std::string& reason) {
  const Measurement measurement = project.trial(config).measurement;
  EXPECT_EQ(to_string(measurement.status), to_string(status)) << config;
  EXPECT_THAT(measurement.detail, HasSubstr(reason)) << config;
}

TEST(Faults, NoCandidateEndsTheRunHoweverItFails) {
  Project project(R"(launch.block = [[32], [64], [96], [128], [160], [192], [224], [256], [288]]
measure.timeout_s = 1)");
  project.script.time_us = "50 if block_x == 288 else 100";
  project.script.fate =
      "(['wrong', 'launch_failed', 'crashed', 'abort', 'exit', 'hang', 'garbage'] + ['ok'] * 25)[block_x // 32 - 1]";
  const Document json = project.tuned();
  EXPECT_EQ(field(json, "best.0.block"), "[288,1,1]");
  EXPECT_EQ(field(json, "trials"),
            R"({"ok":2,"skipped":0,"compile_failed":0,"launch_failed":1,"wrong":1,"crashed":4,"timed_out":1})");
  expect_trial(project, "block=32", Status::wrong, "as scripted");
  expect_trial(project, "block=64", Status::launch_failed, "as scripted");
  expect_trial(project, "block=96", Status::crashed, "as scripted");
  expect_trial(project, "block=128", Status::crashed, "signal 6");
  expect_trial(project, "block=160", Status::crashed, "exit status 7");
  expect_trial(project, "block=192", Status::timed_out, "within 1 s");
  expect_trial(project, "block=224", Status::crashed, "damaged message");
  // The first worker, and one after each of five that were lost.
  EXPECT_THAT(project.requests("reference"), SizeIs(6));
}

TEST(Faults, ACompilerThatFailsOrDiesCostsOneConfig) {
  Project project("parameters.tile = [1, 13]\nlaunch.load_cache = [\"default\", \"cg\", \"ca\"]");
  project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "cache";
  project.script.compiler_dies_on = "-dlcm=cg";
  EXPECT_EQ(field(project.tuned({"--jobs", "1"}), "trials.ok"), "2");
  expect_trial(project, "block=256 tile=13", Status::compile_failed, "kernel.cu(4): error");
  expect_trial(project, "block=256 tile=1 load_cache=cg", Status::compile_failed, "the compiler ended with signal 6");

  // Neither the cache nor the journal holds a death against the config.
  project.script.compiler_dies_on = "";
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "3");
}

TEST(Faults, SkipsWhatCannotLaunchWithoutCompilingIt) {
  const Project project(R"toml(parameters.tile = [1, 13]
launch.block = [[256], [64, 32]]
launch.shared_bytes = "300_000 * (tile - 1)")toml");
  const ProcessOutput finished = project.tune();
  EXPECT_THAT(finished.out, HasSubstr("3 skipped"));
  expect_trial(project, "block=64×32 tile=1", Status::skipped, "2048 threads, and the device allows 1024");
  expect_trial(project, "block=256 tile=13", Status::skipped, "3,600,000 bytes of shared memory");
  EXPECT_THAT(project.requests("trial"), ElementsAre("block=256 tile=1"));
}

TEST(Faults, ARuleThatFailsAtOneConfigSkipsOnlyThatOne) {
  const Project project("parameters.tile = [1, 0]\nlaunch.threads = [\"n // tile\"]");
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "1");
  expect_trial(project, "block=256 tile=0", Status::skipped, "spec.toml:2:");
}

TEST(Faults, ALeaderThatFailsInTheFinalRoundLosesAndStaysLost) {
  Project project(four_blocks);
  project.script = {.time_us = "block_x", .fate = "'wrong' if (block_x, stage) == (32, 'final') else 'ok'"};
  const Document json = project.tuned();
  EXPECT_EQ(field(json, "best.0.block"), "[64,1,1]");
  EXPECT_EQ(field(json, "trials.wrong"), "1");

  project.script.fate = "'ok'";
  EXPECT_EQ(field(project.tuned(), "best.0.block"), "[64,1,1]");
}

TEST(Faults, CodeThatFailedInTheFinalRoundCannotResumeAsItsDuplicate) {
  Project project("parameters.tile = [1, 2, 3, 4]");
  project.write("kernel.cu", "__global__ void scale(float* y, int n) { y[n] = tile % 2; }");
  project.script = {.time_us = "100 if tile % 2 else 50", .fate = "'ok' if tile % 2 or stage != 'final' else 'wrong'"};
  EXPECT_EQ(field(project.tuned(), "trials.wrong"), "2");

  project.script.fate = "'ok'";
  const Document resumed = project.tuned();
  EXPECT_EQ(field(resumed, "trials.wrong"), "2");
  EXPECT_EQ(field(resumed, "best.0.parameters.tile"), "1");
}

TEST(Faults, AFailingOccupancyPickLeavesOutItsTime) {
  for (const char* stage : {"baseline", "final"}) {
    Project project(four_blocks);
    project.script.fate = fmt::format("'abort' if (block_x, stage) == (1024, '{}') else 'ok'", stage);
    const Document json = project.tuned();
    EXPECT_EQ(field(json, "best.0.occupancy_api_us"), "(absent)");
    EXPECT_EQ(field(json, "trials.crashed"), "0");
  }
}

TEST(Faults, ExitsWithOneAndWritesNoResultWhenNoConfigIsCorrect) {
  Project project(four_blocks);
  project.script.fate = "'ok' if stage == 'reference' else 'wrong'";
  const ProcessOutput finished = project.tune({"--json"});
  EXPECT_TRUE(ends_with(finished, 1, {"no config is correct; 4 of 4 are wrong"}));
  EXPECT_EQ(field(json_of(finished), "best"), "[]");
  EXPECT_FALSE(std::filesystem::exists(project / "spec.tuned.toml"));
}

TEST(Faults, BlamesAFailingReferenceOnceAndHintsAtIndices) {
  Project project(std::string(four_blocks) + "measure.timeout_s = 1");
  project.write("kernel.cu", "__global__ void scale(int* y, int n) { y[y[n]] = 1; }");
  for (const auto& [fate, blame] : {std::pair("'abort'", "crashes"), std::pair("'hang'", "measure.timeout_s")}) {
    project.script.fate = fate;
    const ProcessOutput finished = project.tune();
    EXPECT_TRUE(ends_with(finished, 1, {blame, "Random integers fill y", "'range'", "'file'"}));
    EXPECT_EQ(times_said(finished.err, "the default (block=256)"), 1);
    EXPECT_THAT(project.requests("trial"), IsEmpty());
  }
}

TEST(Faults, ASizeThatFailsDoesNotCostTheOthers) {
  Project project("sizes.n = [1024, 2048]");
  project.script.fate = "'crashed' if n == 1024 else 'ok'";
  EXPECT_TRUE(ends_with(project.tune(), 1, {"at n=1024, the default"}));
  EXPECT_EQ(to_string(project.result().best.at(0).sizes), "n=2048");
}

TEST(Faults, AWrongDefaultLosesToWhatMatchesTheReferenceKernel) {
  Project project("launch.block = [[128], [256]]\nverify.reference = \"plain\"");
  project.write("kernel.cu", R"(__global__ void scale(float* y, int n) { y[n] = 1; }
extern "C" __global__ void plain(float* y, int n) { y[n] = 2; })");
  project.script.fate = "'wrong' if block_x == 256 and stage != 'reference' else 'ok'";
  EXPECT_THAT(project.tune().out, HasSubstr("The default fails, and this config is correct"));
  EXPECT_EQ(project.reference().symbol, "plain");
  EXPECT_EQ(project.result().best.at(0).default_us, std::nullopt);
}

TEST(Faults, FinishesWithoutCountersAndSaysWhyOnce) {
  for (const char* fate : {"'wrong'", "'abort'"}) {
    Project project("sizes.n = [1024, 2048]\nlaunch.block = [[128], [256]]");
    project.script = {.time_us = "block_x", .fate = fmt::format("{} if stage == 'counters' else 'ok'", fate)};
    const ProcessOutput finished = project.tune({"--json"});
    EXPECT_EQ(finished.exit_status, 0);
    EXPECT_EQ(times_said(finished.err, "no hardware counters: "), 1) << finished.err;
    EXPECT_EQ(field(json_of(finished), "best.1.block"), "[128,1,1]");
    EXPECT_EQ(field(json_of(finished), "best.1.metrics"), "(absent)");
  }
}

TEST(Faults, FinishesWithoutACacheAndSaysSo) {
  Project project;
  project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "kernel.cu/cache";
  EXPECT_TRUE(ends_with(project.tune(), 0, {"compiles are not cached; set LAUNCHTUNE_CACHE_DIR"}));
}

TEST(Diagnostics, ACleanRunDrawsNoWarning) {
  const ProcessOutput finished = Project(std::string(four_blocks) + "parameters.tile = [1, 2]").tune();
  EXPECT_EQ(finished.exit_status, 0);
  EXPECT_THAT(finished.err, Not(HasSubstr("warning")));
}

TEST(Diagnostics, DoubtsAGuessedBlockThatNoOtherAgreesWithButNotAGivenOne) {
  Project project(four_blocks);
  project.script.fate = "'ok' if block_x == 256 else 'wrong'";
  EXPECT_TRUE(ends_with(project.tune(), 0, {"block 256, which was only a guess", "default.block"}));
  EXPECT_TRUE(project.result().best.at(0).default_doubted);

  project.set_rules(std::string(four_blocks) + "default.block = [256]");
  EXPECT_THAT(project.tune().err, Not(HasSubstr("warning")));
  EXPECT_FALSE(project.result().best.at(0).default_doubted);
  EXPECT_EQ(project.result().best.at(0).config.block, Dim3{256});
}

TEST(Diagnostics, WarnsOnceWhenMostAgreeAgainstTheDefaultWhichStillWins) {
  Project project(std::string(four_blocks) + "default.block = [256]\nlaunch.carveout = \"auto\"");
  project.script = {.time_us = "block_x", .fate = "'ok' if block_x == 256 else 'dissent'"};
  const ProcessOutput finished = project.tune({"--json"});
  EXPECT_EQ(times_said(finished.err, "3 of 4 candidates agree with each other (y[3] = 7)"), 1) << finished.err;
  EXPECT_EQ(field(json_of(finished), "trials.wrong"), "3");
  EXPECT_EQ(field(json_of(finished), "best.0.block"), "[256,1,1]");
}

TEST(Diagnostics, WarnsOnceOfEachParameterThatChangesNothing) {
  const Project project("parameters.tile = [1, 2]\nparameters.unused = [1, 2]");
  project.write("kernel.cu", "__global__ void scale(float* y, int n) { y[n] = tile > 0; }");
  const std::string said = project.tune().err;
  EXPECT_EQ(times_said(said, "spec.toml:1:12: parameter 'tile' changes neither"), 1) << said;
  EXPECT_EQ(times_said(said, "spec.toml:2:12: parameter 'unused' changes neither"), 1) << said;
}

TEST(Diagnostics, WarnsWhenTheDriverDisputesTheOccupancy) {
  Project project;
  project.script.fate = "'dispute'";
  EXPECT_TRUE(ends_with(project.tune(), 0, {"the driver fits 99 blocks of block=256 on an SM, not the 8"}));
}

// Both commands that need a GPU, with the libcuda.so.1 in `folder` ahead of any real one.
void expect_no_gpu(const Path& folder, Environment driver, const std::string& cause, const std::string& version) {
  const char* usual = std::getenv("LD_LIBRARY_PATH");
  driver["LD_LIBRARY_PATH"] = folder.string() + (usual != nullptr ? std::string(":") + usual : "");
  const Words phrases{cause, fmt::format("driver: {}, toolkit: CUDA {}", version, version_text(nvrtc_version()))};
  Project project;
  project.environment = driver;
  EXPECT_TRUE(ends_with(project.run("tune"), 3, phrases));
  const ProcessOutput devices = launchtune({"devices", "--json"}, driver);
  EXPECT_EQ(devices.exit_status, 0);
  EXPECT_EQ(field(json_of(devices), "devices"), "[]");
  EXPECT_THAT(field(json_of(devices), "error"), ::testing::HasSubstr(phrases.front()));
  EXPECT_TRUE(ends_with(project.run("check"), 0, {}));
  EXPECT_FALSE(std::filesystem::exists(project / "spec.trials.jsonl"));
}

Path fake_driver() { return programs_folder() / "fake-driver"; }

TEST(NoGpu, SaysThatThereIsNoDriver) {
  const Scratch unloadable;
  unloadable.write("libcuda.so.1", "");
  expect_no_gpu(unloadable.path(), {}, "no NVIDIA driver", "none");
  expect_no_gpu(fake_driver(), {}, "is a stub", "none");
}

TEST(NoGpu, SaysThatTheDriverIsTooOld) {
  expect_no_gpu(fake_driver(), {{"FAKE_DRIVER_VERSION", "11080"}}, "too old", "CUDA 11.8");
}

TEST(NoGpu, SaysThatTheDriverFindsNoneOrCannotStart) {
  const auto answering = [](CUresult code) {
    return Environment{{"FAKE_DRIVER_VERSION", "99010"}, {"FAKE_DRIVER_INIT", std::to_string(code)}};
  };
  expect_no_gpu(fake_driver(), answering(CUDA_ERROR_NO_DEVICE), "no GPU was found", "CUDA 99.1");
  expect_no_gpu(fake_driver(), answering(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH), "CUDA error 803", "CUDA 99.1");
}

}  // namespace
}  // namespace lt::testing
