#include <gmock/gmock.h>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tests/support/project.hpp"
#include "tuner/formats/spec_file.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Check, CountsTheListsButNotTheAutomaticKnobs) {
  const Project project(R"(parameters.tile = "[2**i for i in range(4)]"
launch.block = [[64], [128], [2048]]
launch.max_registers = [32, 64]
launch.carveout = "auto"
launch.where = ["tile * block_x != 256"])");
  const Document json = project.checked();
  EXPECT_EQ(field(json, "cartesian"), "24");
  EXPECT_EQ(field(json, "valid"), "20");
  EXPECT_THAT(project.run("check").out, HasSubstr("24 combinations, 20 valid configs"));
  EXPECT_EQ(field(Project("parameters.tile = [1, 2]\nlaunch.block = \"auto\"").checked(), "cartesian"), "2");
}

TEST(Check, NoCompileNeedsNoSource) {
  const Project project("kernel.source = \"absent.cu\"\nparameters.tile = [1, 2, 3]");
  EXPECT_EQ(field(project.checked({"--no-compile"}), "valid"), "3");
  EXPECT_TRUE(ends_with(project.run("check"), 2, {"spec.toml:1:8: there is no file", "absent.cu"}));
}

TEST(Check, TakesTheNearestBlockThatCanLaunchForAGuessedDefault) {
  const auto default_block = [](std::string_view rules) { return field(Project(rules).checked(), "default.block"); };
  const std::string tall = "launch.threads = [32, 1_500_000]\nlaunch.block = [[32, 2], [32, 8], [32, 32]]\n";
  EXPECT_EQ(default_block(tall), default_block("launch.threads = [32, 32]\nlaunch.block = [32, 32]"));
  EXPECT_TRUE(ends_with(Project(tall + "default.block = [32, 8]").run("check"), 2, {"cannot launch"}));
  EXPECT_EQ(default_block("parameters.tile = [2048, 64, 512]\nlaunch.block = [\"tile\"]"),
            default_block("launch.block = [512]"));

  // Only the compiled code tells of the static part.
  const Project crowded("launch.block = \"auto\"\nlaunch.shared_bytes = \"800 * block_x\"");
  crowded.write("kernel.cu", R"(__global__ void scale(float* y, int n) {
    __shared__ float s[10000]; s[threadIdx.x] = y[0]; __syncthreads(); y[threadIdx.x] = s[n]; })");
  EXPECT_EQ(field(crowded.checked(), "default.block"), default_block("launch.block = [128]"));
}

TEST(Check, ShowsTheCompilersOwnReasonAsCleanText) {
  const Project project("parameters.tile = [1]");
  std::string warnings;
  for (int i = 0; i < 12; ++i) warnings += fmt::format("int unused_{};\n", i);
  project.write("kernel.cu", "__global__ void scale(float* y, int n) {\n" + warnings + R"(
    __shared__ float s[tile * 40000]; s[threadIdx.x] = y[0]; __syncthreads(); y[threadIdx.x] = s[n]; })");
  for (const ProcessOutput& finished : {project.run("check"), project.tune()}) {
    EXPECT_TRUE(ends_with(finished, 2, {"too much shared data"}));
    EXPECT_EQ(finished.err.find('\0'), std::string::npos);
  }
}

TEST(Check, RefusesAClusterOfMoreThanSixteenBlocks) {
  const Words hopper{"--arch", "sm_90"};
  EXPECT_TRUE(ends_with(Project("launch.cluster = [16]").run("check", hopper), 0, {}));
  for (const char* cluster : {"[32]", "[4, 4, 2]"}) {
    const Project project(fmt::format("launch.cluster = {}", cluster));
    EXPECT_TRUE(ends_with(project.run("check", hopper), 2, {"more than 16 blocks"})) << cluster;
  }
  const Project own;
  own.write("kernel.cu", "__global__ void __cluster_dims__(32, 1, 1) scale(float* y, int n) { *y = n; }");
  EXPECT_TRUE(ends_with(own.run("check", hopper), 2, {"more than 16 blocks"}));
}

TEST(Check, DumpsTheDefaultsCode) {
  const Project project;
  const Document json = project.checked({"--arch", "sm_80", "--dump", project / "dump"});
  EXPECT_THAT(read_file(project / "dump/spec.ptx"), HasSubstr(".target sm_80"));
  const Cubin cubin = read_cubin(read_file(project / "dump/spec.cubin"));
  EXPECT_EQ(cubin.arch, 80);
  EXPECT_EQ(cubin.kernels.at(0).code_hash, json.at("default").at("code_hash").text());
  EXPECT_EQ(std::filesystem::exists(project / "dump/spec.sass"), find_toolkit_program("nvdisasm").has_value());
}

TEST(Check, WorksForEveryArchitectureOfTheToolkit) {
  const Project project;
  for (const int arch : supported_archs()) {
    const Document json = project.checked({"--arch", arch_name(arch)});
    EXPECT_EQ(json.at("arch").text(), arch_name(arch));
    EXPECT_GE(json.at("default").at("resources").at("blocks_per_sm").integer(), 4) << arch;
  }
  EXPECT_TRUE(ends_with(project.run("check", {"--arch", "sm_35"}), 2, {"sm_35", "sm_90"}));
}

TEST(Check, NamesTheLineAndTheCauseOfASpecsError) {
  const std::vector<std::pair<std::string, Words>> cases{
      {R"(launch.thread = ["n"])", {"unknown key 'launch.thread'; did you mean 'threads'?"}},
      {"sizes.n = = 4", {"not valid TOML"}},
      {"format = 2", {"format 2", "upgrade"}},
      {R"(launch.threads = ["m"])", {"'m' is not defined"}},
      {R"(launch.threads = ["n +"])", {"n +"}},
      {R"(launch.threads = ["n // 0"])", {"zero"}},
      {R"(launch.threads = ["n - n"])", {"grid 0 is empty"}},
      {"launch.block = [64, 128, 256, 512]", {"[[128], [256]]"}},
      {"launch.carveout = 101", {"from 0 to 100, not 101"}},
      {R"(launch.max_registers = "atuo")", {"did you mean 'auto'?"}},
      {"launch.cache = \"l1\"\nlaunch.carveout = 50", {"'cache' and 'carveout'"}},
      {R"(launch.where = ["block_x > n"])", {R"(no config meets "block_x > n" at n=4096)"}},
      {"parameters.tile = []", {"'tile' has no values"}},
      {"parameters.n = [1]", {"'n' is taken"}},
      {"default.tiles = 1\nparameters.tile = [1]", {"did you mean 'tile'?"}},
      {R"(measure.l2 = "hot")", {R"("cold", "warm")"}},
      {"measure.timeout_s = 0", {"above 0"}},
      {R"(kernel.name = "scael")", {"no kernel 'scael'; did you mean 'scale'?"}},
      {R"(verify.reference = "plain")", {"no kernel 'plain'"}},
      {R"(constants = [{ name = "table" }])", {"no variable 'table'"}},
  };
  for (auto [rules, phrases] : cases) {
    phrases.emplace_back("spec.toml:1:");
    const ProcessOutput finished = Project(rules).run("check");
    EXPECT_TRUE(ends_with(finished, 2, phrases)) << rules;
    EXPECT_THAT(finished.out, IsEmpty());
  }
}

TEST(Check, HoldsArgumentsAgainstTheSignature) {
  const std::string y = R"({ name = "y", count = "n" }, )";
  const std::string n = R"(, { name = "n", value = 1 })";
  const std::vector<std::pair<std::string, std::string>> cases{
      {y, "the spec has 1 argument, but scale takes 2: (float*, int)"},
      {y + R"({ name = "m", value = 1 })" + n, "the spec has 3 arguments"},
      {y + R"({ name = "n", count = 1 })", "argument 2 'n' is a buffer here, but scale takes int"},
      {y + R"({ name = "n", type = "float64", value = 1 })", "argument 2 'n' is float64 here, but scale takes int"},
      {y + R"({ name = "n", value = "2**31" })", "2147483648"},
      {y + R"({ name = "n", value = 1.5 })", "1.5"},
      {R"({ name = "y", value = 2.0 })" + n, "argument 1 'y' is a value here, but scale takes float*"},
      {R"({ name = "y" })" + n, "argument 1 'y' needs a 'count' or a 'file'"},
      {R"({ name = "y", count = -1 })" + n, "cannot have -1 elements"},
      {R"({ name = "y", count = 1, range = [1, 1] })" + n, "is empty"},
      {R"({ name = "y", file = "absent.npy" })" + n, "absent.npy"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Project project("arguments = [" + arguments + "]");
    EXPECT_TRUE(ends_with(project.run("check"), 2, {"spec.toml:1:", cause})) << arguments;
  }
}

TEST(Check, TuneRefusesAMismatchBeforeAnyLaunch) {
  const Project project(R"(arguments = [{ name = "y", count = "n" }])");
  EXPECT_TRUE(ends_with(project.tune(), 2, {"scale takes 2"}));
  EXPECT_THAT(project.requests("reference"), IsEmpty());
}

TEST(Check, TuneRefusesASizeWithNoConfigBeforeItTunesAnother) {
  const Project project("sizes.n = [4096, 64]\nlaunch.where = [\"block_x <= n\"]");
  EXPECT_TRUE(ends_with(project.tune(), 2, {"spec.toml:2:", "at n=64"}));
  EXPECT_THAT(project.requests("reference"), IsEmpty());
}

TEST(Check, GivesTheSourcesOwnLineForACompileError) {
  EXPECT_TRUE(ends_with(Project("parameters.tile = [13, 1]").run("check"), 2,
                        {"with tile=13", "kernel.cu(4): error", "an unlucky tile", "[default]"}));
}

TEST(CommandLine, BadUsageExitsWithTwo) {
  const Project project;
  EXPECT_TRUE(ends_with(launchtune({}), 2, {"no command", "tune"}));
  EXPECT_TRUE(ends_with(launchtune({"tnue"}), 2, {"tnue"}));
  EXPECT_TRUE(ends_with(launchtune({"check", project / "absent.toml"}), 2, {"absent.toml"}));
  EXPECT_TRUE(ends_with(project.run("tune", {"--strategy", "randm"}), 2, {"did you mean 'random'?"}));
  for (const char* option : {"--budget=0", "--budget=-1", "--time-limit=0", "--time-limit=nan", "--seed=-1", "--jobs=0",
                             "--metrics=some", "--size=n"}) {
    const std::string name(option, std::string_view(option).find('='));
    EXPECT_TRUE(ends_with(project.tune({option}), 2, {name})) << option;
  }
}

TEST(OccupancyCommand, GivesBlocksPercentAndLimiter) {
  const auto occupancy_of = [](const char* arch, const char* block, const char* registers, const char* shared_bytes) {
    const Document json = json_of(launchtune({"occupancy", "--arch", arch, "--block", block, "--registers", registers,
                                              "--shared-bytes", shared_bytes, "--json"}));
    return fmt::format("{} {} {}", field(json, "blocks_per_sm"), field(json, "occupancy"), json.at("limiter").text());
  };
  EXPECT_EQ(occupancy_of("sm_90", "256", "64", "0"), "4 50.0 registers");
  EXPECT_EQ(occupancy_of("sm_90", "32x8", "32", "100000"), "2 25.0 shared_memory");
  EXPECT_EQ(occupancy_of("sm_80", "32", "32", "0"), "32 50.0 blocks");
  EXPECT_EQ(occupancy_of("sm_120", "512", "32", "0"), "3 100.0 warps");
  EXPECT_EQ(occupancy_of("sm_90", "1024", "128", "0"), "0 0.0 registers");
  EXPECT_TRUE(ends_with(launchtune({"occupancy", "--block", "2048", "--registers", "32"}), 2, {"--block", "1024"}));
  EXPECT_TRUE(ends_with(launchtune({"occupancy", "--block", "256"}), 2, {"--registers"}));
}

TEST(OccupancyCommand, TakesFromASpecWhatTheOptionsLeaveOut) {
  const Project project("launch.shared_bytes = 100_000");
  EXPECT_THAT(project.run("occupancy").out, HasSubstr("25% occupancy, 2 blocks on each SM, limited by shared memory"));
  EXPECT_EQ(field(json_of(project.run("occupancy", {"--block", "512", "--json"})), "occupancy"), "50.0");
}

class Gallery : public ::testing::TestWithParam<int> {};

TEST_P(Gallery, EverySpecPassesCheckWithoutAWarning) {
  std::size_t specs = 0;
  for (const Path& path : std::filesystem::directory_iterator(source_folder() / "configs")) {
    if (path.extension() != ".toml" || path.stem().has_extension()) continue;
    ++specs;
    const ProcessOutput finished = launchtune({"check", path, "--arch", arch_name(GetParam())});
    if (GetParam() < 90 && !load_spec(path).launch.cluster.empty()) {
      EXPECT_TRUE(ends_with(finished, 2, {"sm_90"})) << path;
      continue;
    }
    EXPECT_TRUE(ends_with(finished, 0, {})) << path;
    EXPECT_EQ(times_said(finished.err, "warning") + times_said(finished.err, "nvcc"), 0) << finished.err;
  }
  EXPECT_GE(specs, 20);
}

INSTANTIATE_TEST_SUITE_P(Arch, Gallery, ::testing::Values(80, 90, 120), ::testing::PrintToStringParamName());

TEST(Check, SaysWhenItsCountLeavesOutConditionsOnTheBlock) {
  const auto says_so = [](const std::string& block, const std::string& condition) {
    const Project project(
        fmt::format("parameters.a = [1, 2]\nlaunch.block = {}\nlaunch.where = ['{}']", block, condition));
    const ProcessOutput checked = project.run("check", {"--no-compile"});
    EXPECT_EQ(checked.exit_status, 0) << checked.err;
    return checked.out.find("before the conditions on the block") != std::string::npos;
  };
  EXPECT_TRUE(says_so("'auto'", "a * block_x <= 512"));
  EXPECT_FALSE(says_so("'auto'", "a <= 1"));
  EXPECT_FALSE(says_so("[[128], [256]]", "a * block_x <= 512"));
}

}  // namespace
}  // namespace lt::testing
