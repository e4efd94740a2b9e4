// The plugin inside a real program, which nvcc builds here.
#include "tests/gpu/plugin_test.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(Plugin, ScanSeesEveryWayToLaunch) {
  const auto kernels = scan({"ways"});
  EXPECT_EQ(std::tie(last.exit_status, last.out, last.err), std::tuple(0, "cudaSuccess\n", ""));
  EXPECT_EQ(join(kernels, " ", [](const auto& each) { return each.first + "=" + field(each.second, "launches"); }),
            "by_child=1 by_cooperative=1 by_driver=1 by_extended=1 by_graph=3 by_runtime=2 by_thread=1");
  EXPECT_EQ(field(kernels.at("by_graph"), "graph_launches"), "3");
  EXPECT_EQ(field(kernels.at("by_extended"), "shared_bytes"), "512");
  EXPECT_EQ(field(kernels.at("by_cooperative"), "flags"), R"(["few_blocks"])");
}

TEST_F(Plugin, ScanKeepsWhatAKilledProgramLaunched) {
  EXPECT_EQ(scan({"killed"}).size(), 7);
  EXPECT_TRUE(ends_with(last, 128 + SIGTERM, {"last launches may be missing"}));
}

TEST_F(Plugin, ScanTakesNoMoreMemoryForMoreLaunches) {
  const auto peak_kib = [&](const std::string& launches) {
    EXPECT_EQ(field(scan({"many", launches, "0"}).at("spin"), "launches"), launches);
    return std::stol(last.out.substr(last.out.find(' ')));
  };
  const long few_kib = peak_kib("100000");
  EXPECT_LT(peak_kib("600000"), few_kib + 20'000);  // keeping CUPTI's records would take 100 MB
}

TEST_F(Plugin, ScanTakesNeitherALongKernelNorAPauseForAnotherClient) {
  EXPECT_EQ(scan({"leisure"}).size(), 2);
  EXPECT_EQ(last.out, "cudaSuccess\n");
  EXPECT_THAT(last.err, Not(HasSubstr("warning")));
}

TEST_F(Plugin, StepsAsideForAClientThatOnlyReadsRecords) {
  EXPECT_EQ(scan({"late"}, cupti_client()).size(), 1);
  EXPECT_TRUE(ends_with(last, 0, {"another CUPTI client", "stepped aside"}));
  EXPECT_EQ(last.out, "saw 5\n");
}

TEST_F(Plugin, NamesAClientThatAskedForRecordsBeforeCudaStarted) {
  scan({"early"}, cupti_client());
  EXPECT_TRUE(ends_with(last, 0, {"another CUPTI client"}));
}

TEST_F(Plugin, ScanNeverKeepsTheProgramFromSubscribing) {
  EXPECT_EQ(scan({"subscriber"}, cupti_client()).size(), 1);
  EXPECT_EQ(last.out, "refused 0\n");
}

TEST_F(Plugin, CapturesALargeAllocationInLittleMemory) {
  ASSERT_THAT(capture("by_runtime", "leisure"), HasSubstr("expected"));
  EXPECT_LT(file_size(folder / "argument_1.npy"), 1 << 20);
  EXPECT_LT(std::stol(last.err), 64 << 10);
}

TEST_F(Plugin, CapturesTheKernelOfTheExactNameBeforeANamesake) {
  EXPECT_THAT(capture("add", "data", {"--source", source()}), HasSubstr("value = 22"));
  EXPECT_THAT(capture("inner::add", "data"), HasSubstr("argument_2 = 11"));
}

TEST_F(Plugin, CapturesRuntimeAndDriverLaunchesOfAnyThreadOrProcess) {
  EXPECT_THAT(capture("by_runtime", "ways", {"--launch", "2"}), HasSubstr("carveout = 50"));
  for (const char* kernel : {"by_driver", "by_thread", "by_child"}) {
    EXPECT_THAT(capture(kernel, "ways"), HasSubstr("argument_2 = 65_536"));
  }
}

TEST_F(Plugin, CapturesTheAttributesOfALaunch) {
  EXPECT_THAT(capture("by_extended", "ways"), HasSubstr("carveout = 25"));
  EXPECT_THAT(capture("by_cooperative", "ways"), HasSubstr("cooperative = true"));
}

TEST_F(Plugin, CapturesStructsVariablesAndSharedAllocations) {
  EXPECT_THAT(capture("blend", "data"), HasSubstr("pointers = ["));
  EXPECT_THAT(capture("blend", "data", {"--source", source()}), HasSubstr("blend<Items, T>"));
  EXPECT_TRUE(ends_with(launchtune({"tune", folder, "--metrics", "none", "--budget", "12"}), 0, {}));
}

TEST_F(Plugin, CapturesManagedAndPooledMemory) {
  EXPECT_THAT(capture("by_runtime", "data"), HasSubstr(R"(memory = "managed")"));
  EXPECT_THAT(capture("by_driver", "data"), HasSubstr("argument_2 = 65_536"));
}

TEST_F(Plugin, KeepsTheOnlyBlockThatMachineCodeSupports) {
  EXPECT_THAT(capture("reverse_tiles", "data"), HasSubstr("\nblock = [128]\n"));
}

TEST_F(Plugin, CapturesGraphsStoredPointersAndTextures) {
  EXPECT_THAT(capture("by_graph", "ways"), HasSubstr("expected"));
  EXPECT_THAT(capture("follow", "data"), HasSubstr("address = 0x"));
  EXPECT_THAT(capture("fetch", "data"), HasSubstr(R"(resource = "linear")"));
}

TEST_F(Plugin, RefusesByNameWhatItCannotCapture) {
  EXPECT_THAT(capture("by_thread", "data"), HasSubstr("the host's memory"));
  EXPECT_FALSE(std::filesystem::exists(folder));
}

class PluginInPyTorch : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    static const ProcessOutput probe =
        run_program({"env", "python3", "-c", "import torch; assert torch.cuda.is_available()"});
    if (probe.exit_status != 0) GTEST_SKIP() << "python3 has no PyTorch with CUDA";
  }

  Path script = source_folder() / "tests/gpu/programs/network.py";
};

TEST_F(PluginInPyTorch, ScanNamesTheSameTopThreeKernelsAsItsProfiler) {
  const ProcessOutput profiled = run_program({"python3", script, scratch / "names"});
  ASSERT_TRUE(ends_with(profiled, 0, {}));
  last = launchtune({"scan", "--json", "-o", scratch / "scan.json", "--", "python3", script});
  EXPECT_EQ(last.out, profiled.out);
  EXPECT_THAT(last.err, Not(HasSubstr("CUPTI")));
  const Document json = parse_json(read_file(scratch / "scan.json"), {}).value();
  std::istringstream names(read_file(scratch / "names"));
  for (std::size_t rank = 0; rank < 3; ++rank) {
    std::string name;
    std::getline(names, name);
    EXPECT_EQ(field(json, fmt::format("kernels.{}.name", rank)), in_quotes(name));
  }
}

TEST_F(PluginInPyTorch, StepsAsideForItsProfiler) {
  last = launchtune({"scan", "--", "python3", script, scratch / "names"});
  EXPECT_TRUE(ends_with(last, 0, {"another CUPTI client"}));
  EXPECT_THAT(read_file(scratch / "names"), HasSubstr("GeluCUDAKernelImpl"));
}

// The first takes its pointers in a struct, and the second as floats: three outputs, in pools beside other tensors.
TEST_F(PluginInPyTorch, CapturedKernelsReproduceTheirOutputUnderTune) {
  for (const char* kernel : {"GeluCUDAKernelImpl", "vectorized_layer_norm_kernel"}) {
    const Path folder = scratch / kernel;
    ASSERT_TRUE(ends_with(launchtune({"capture", "--kernel", kernel, "-o", folder, "--", "python3", script}), 0,
                          {"gives the program's output"}));
    EXPECT_THAT(read_file(folder / "spec.toml"), HasSubstr("expected = "));
    const Document tuned = json_of(launchtune({"tune", folder, "--metrics", "none", "--budget", "8", "--json"}));
    EXPECT_GT(std::stod(field(tuned, "best.0.default_us")), 0) << kernel;  // absent unless it is correct
  }
}

}  // namespace
}  // namespace lt::testing
