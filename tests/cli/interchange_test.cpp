#include <gmock/gmock.h>

#include "tests/support/project.hpp"
#include "tuner/formats/spec_file.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

Path sample(const char* name) { return source_folder() / "tests/samples" / name; }

constexpr std::string_view open_cache = R"({"device_name": "Some GPU", "kernel_name": "scale",
"tune_params_keys": ["block_size_x", "tile"], "cache": {
"256,1": {"block_size_x": 256, "tile": 1, "time": 0.3},
"256,2": {"block_size_x": 256, "tile": 2, "time": "RuntimeFailedConfig"},
"256,7": {"block_size_x": 256, "tile": 7, "time": 0.12345},)";

TEST(T1File, TunesDirectlyAndItsImportedSpecResumesThatRun) {
  Project project;
  project.write("smooth.cu", read_file(sample("smooth.cu")));
  // The contents tell, not the name.
  project.write("spec.toml", read_file(sample("smooth.t1.json")));
  project.script.time_us = "100 + block_size_x / tile_size + loop_unroll_factor_taps * 10";
  const ProcessOutput first = project.tune();
  EXPECT_TRUE(ends_with(first, 0, {"spec.toml:17: GlobalSize gives a grid of 100003 blocks"}));
  EXPECT_EQ(times_said(first.err, "nvcc"), 0);
  EXPECT_EQ(to_string(project.result().best.at(0).config),
            "block=64 block_size_x=64 tile_size=3 loop_unroll_factor_taps=0");
  EXPECT_EQ(project.result().best.at(0).grid, Dim3{521});
  EXPECT_EQ(load_spec(project / project.result().spec).kernel.name, "smooth");

  std::filesystem::create_directory(project / "t1");
  std::filesystem::rename(project / "spec.toml", project / "t1/smooth.json");
  EXPECT_TRUE(ends_with(launchtune({"import", project / "t1/smooth.json", "-o", project / "spec.toml"}), 0, {"took"}));
  EXPECT_EQ(project.tune().exit_status, 0);
  EXPECT_THAT(project.requests("trial"), ::testing::IsEmpty());
}

TEST(T1File, InHipImportsAndCountsButIsNotTuned) {
  const Project project;
  const Path file = project.write("hip.json", R"({"ConfigurationSpace": {"TuningParameters": [
      {"Name": "block_size_x", "Type": "int", "Values": "[32, 64]"}]},
      "KernelSpecification": {"Language": "CUDA", "KernelName": "k", "KernelFile": "k.hip", "ProblemSize": [64]}})");
  EXPECT_TRUE(ends_with(launchtune({"import", file, "-o", project / "spec.toml", "--force"}), 0,
                        {"warning", "HIP problem", "there is no file"}));
  EXPECT_EQ(field(project.checked({"--no-compile"}), "valid"), "2");
  for (const Path& spec : {file, project / "spec.toml"}) {
    for (const char* command : {"tune", "check"})
      EXPECT_TRUE(ends_with(launchtune({command, spec}), 2, {"k.hip is HIP code, and launchtune runs only CUDA"}));
  }
}

TEST(T1File, ThatStartsWithStrayTextIsNotBlamedForBadToml) {
  const Project project;
  const Path file = project.write("t1.json", "# a note\n" + read_file(sample("smooth.t1.json")));
  EXPECT_TRUE(ends_with(launchtune({"check", file}), 2, {"not valid JSON", "a comment starts with //"}));
}

TEST(Init, DraftsASpecForAKernelWrittenForKernelTuner) {
  const Project project;
  EXPECT_EQ(launchtune({"init", sample("smooth.cu"), "-o", project / "spec.toml", "--force"}).exit_status, 0);
  EXPECT_TRUE(ends_with(project.run("check"), 0, {"take their values from each launch: block_size_y"}));
}

TEST(Import, MakesAJournalForReplaysReportsAndWarmStarts) {
  Project project("parameters.tile = 'range(1, 10)'");
  const Path file = project.write("cache.json", open_cache);
  std::filesystem::permissions(file, std::filesystem::perms::owner_read);
  const Path journal = project / "old.jsonl";
  const Document summary = json_of(launchtune({"import", file, "-o", journal, "--json"}));
  EXPECT_EQ(field(summary, "trials.ok") + field(summary, "trials.launch_failed"), "21");
  EXPECT_EQ(field(summary, "best.time_us"), "123.45");
  EXPECT_THAT(field(summary, "warnings"), HasSubstr("cut off"));
  EXPECT_EQ(read_file(file), open_cache);

  EXPECT_EQ(field(json_of(launchtune({"replay", journal, "--strategy", "exhaustive", "--json"})), "score"), "1.0");
  EXPECT_EQ(field(json_of(launchtune({"report", journal, "-o", project / "old.html", "--json"})), "trials"), "3");
  project.tuned({"--warm-start", journal, "--budget", "2"});
  EXPECT_THAT(project.requests("trial"), ::testing::Contains("block=256 tile=7"));
  EXPECT_TRUE(ends_with(project.tune({"--replay", journal}), 2, {"an imported journal lacks"}));
}

TEST(Import, ReplacesNoOtherFileUnasked) {
  const Project project;
  const Path file = project.write("cache.json", open_cache);
  EXPECT_TRUE(ends_with(launchtune({"import", file, "-o", project / "spec.toml"}), 2, {"pass --force"}));
  EXPECT_TRUE(ends_with(launchtune({"import", file, "-o", file, "--force"}), 2, {"this is an input"}));
  for (int round = 0; round < 2; ++round) EXPECT_EQ(launchtune({"import", file, "-o", project / "new"}).exit_status, 0);
  EXPECT_TRUE(ends_with(launchtune({"import", project.write("a.json", "{}"), "-o", project / "b"}), 2, {"not a T1"}));
}

TEST(Export, WritesEachTrialOfAResultOrElseItsWinner) {
  Project project("parameters.tile = [1, 2, 13]");
  project.script.time_us = "100 / tile";
  project.tuned();
  const auto to = [&](const char* format, const char* name) {
    return launchtune({"export", project / "spec.tuned.toml", "--format", format, "-o", project / name, "--json"});
  };
  EXPECT_EQ(field(json_of(to("t4", "out.json")), "trials.compile_failed"), "1");
  const Document t4 = *parse_json(read_file(project / "out.json"), {});
  Words results;
  for (const Document& result : t4.at("results").items())
    results.push_back(field(result, "configuration") + field(result, "invalidity") +
                      field(result, "measurements.0.value"));
  EXPECT_THAT(results, ::testing::UnorderedElementsAre(R"({"tile":1,"block_size_x":256}"correct"0.1)",
                                                       R"({"tile":2,"block_size_x":256}"correct"0.05)",
                                                       R"({"tile":13,"block_size_x":256}"compile"(absent))"));
  EXPECT_TRUE(ends_with(to("csv", "spec.trials.jsonl"), 2, {"write to another file"}));

  std::filesystem::remove(project / "spec.trials.jsonl");
  EXPECT_TRUE(ends_with(to("csv", "out.csv"), 0, {"only those winners"}));
  EXPECT_THAT(read_file(project / "out.csv"), HasSubstr("\n2,256,ok,0.05,"));
}

}  // namespace
}  // namespace lt::testing
