#include <gmock/gmock.h>

#include "drivers/cuda/toolkit.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

// `devices` loads no part of a toolkit, so empty files will do.
void install_empty_toolkit(const Scratch& folder, const std::string& libraries, const std::string& version) {
  folder.write(libraries + "/libnvrtc.so." + version.substr(0, 2), "");
  folder.write(libraries + "/libnvrtc-builtins.so." + version, "");
}

TEST(ToolkitChoice, IsShownByDevicesAndFollowsTheDriver) {
  const Scratch folder;
  install_empty_toolkit(folder, "nvidia/cuda_nvrtc/lib", "12.4");
  install_empty_toolkit(folder, "nvidia/cu13/lib", "13.1");
  for (const auto& [driver, toolkit] : {std::pair{"12040", "12.4"}, {"13000", "13.1"}}) {
    const Environment environment{{"LAUNCHTUNE_CUDA", folder.path()},
                                  {"LD_LIBRARY_PATH", programs_folder() / "fake-driver"},
                                  {"FAKE_DRIVER_VERSION", driver},
                                  {"FAKE_DRIVER_INIT", "100"}};
    const Document json = json_of(launchtune({"devices", "--json"}, environment));
    EXPECT_EQ(field(json, "versions.nvrtc"), fmt::format("\"{}\"", toolkit));
    EXPECT_EQ(field(json, "versions.toolkit_reason"), R"("LAUNCHTUNE_CUDA names it")");
    EXPECT_THAT(launchtune({"devices"}, environment).out, HasSubstr(fmt::format("The toolkit is CUDA {}", toolkit)));
  }
}

TEST(ToolkitChoice, FollowsTheGpuOfARecording) {
  Project project;
  project.tuned();
  project.write("v100.jsonl", replace_all(read_file(project / "spec.trials.jsonl"), "sm_90", "sm_70"));
  install_empty_toolkit(project, "nvidia/cuda_nvrtc/lib", "12.4");
  install_empty_toolkit(project, "nvidia/cu13/lib", "13.1");
  project.environment["LAUNCHTUNE_CUDA"] = project.path();
  // It fails to load the one that it chose.
  EXPECT_THAT(project.run("tune", {"--replay", project / "v100.jsonl"}).err, HasSubstr("libnvrtc.so.12"));
}

TEST(ToolkitChoice, IsRefusedWhereTheNamedFolderHoldsNone) {
  Project project;
  project.environment["LAUNCHTUNE_CUDA"] = project / "absent";
  for (const ProcessOutput& finished :
       {project.run("check"), project.tune(), launchtune({"devices"}, project.environment)})
    EXPECT_TRUE(ends_with(finished, 2, {"LAUNCHTUNE_CUDA", "absent holds no NVRTC"}));
}

TEST(ToolkitChoice, IsNotNeededByCommandsThatCompileNothing) {
  Project project("launch.block = [[128], [256]]");
  project.tuned({"--strategy", "exhaustive"});
  project.environment["LAUNCHTUNE_CUDA"] = project / "absent";
  const std::string result = project / "spec.tuned.toml";
  for (const Words& command : {Words{"check", project / "spec.toml", "--no-compile"},
                               {"report", result, "-o", project / "report.html"},
                               {"export", result, "--format", "csv", "-o", project / "trials.csv"},
                               {"replay", project / "spec.trials.jsonl"},
                               {"merge", result, result, result},
                               {"occupancy", "--arch", "sm_80", "--block", "256", "--registers", "32"}})
    EXPECT_TRUE(ends_with(launchtune(command, project.environment), 0, {})) << command.front();
}

TEST(ToolkitChoice, AssemblesPtxThatNamesANewerVersion) {
  const std::string rules = R"(kernel.source = "kernel.ptx"
arguments = [{ name = "y", type = "float32", count = "n" }, { name = "n", type = "int32", value = "n" }])";
  const Project project(rules);
  project.write("kernel.ptx", R"(.version 99.9
.target sm_75
.address_size 64
.visible .entry scale(.param .u64 y, .param .u32 n) { ret; }
)");
  EXPECT_TRUE(ends_with(project.run("check"), 0, {}));
  if (!find_toolkit_program("ptxas")) return;
  project.set_rules(rules + "\nkernel.compiler = 'nvcc'");
  EXPECT_TRUE(ends_with(project.run("check"), 0, {}));
}

TEST(ToolkitChoice, SaysSoOnlyWhereItsPtxasIgnoresTheLoadCache) {
  const ProcessOutput finished = Project("launch.load_cache = ['default', 'cg']").run("check");
  EXPECT_EQ(times_said(finished.err, "ignores -dlcm"), nvrtc_version() == 12'040 || nvrtc_version() == 12'050 ? 1 : 0);
}

}  // namespace
}  // namespace lt::testing
