#include "drivers/cuda/find_toolkits.hpp"

#include <gmock/gmock.h>

#include "drivers/cuda/runtime/target.hpp"
#include "drivers/system/text.hpp"
#include "tests/support/scratch.hpp"

namespace lt::testing {
namespace {

class FindToolkits : public ::testing::Test {
 protected:
  void install(const std::string& libraries, const std::string& version, const std::string& headers = "") const {
    scratch.write(libraries + "/libnvrtc.so." + version.substr(0, 2), "");
    scratch.write(libraries + "/libnvrtc-builtins.so." + version, "");
    if (!headers.empty()) scratch.write(headers + "/cuda_fp16.h", "");
  }
  std::string names_of(const std::vector<Path>& folders) const {
    return join(folders, " ", [&](const Path& folder) { return relative(folder, scratch.path()).string(); });
  }
  std::string choice_for(const ToolkitNeeds& needs) const {
    const auto [toolkit, reason] = choose_toolkit(toolkits_under(scratch.path()), needs);
    return version_text(toolkit.version) + ": " + reason;
  }

  Scratch scratch;
};

TEST_F(FindToolkits, GathersTheWheelsOfCuda12) {
  const std::string wheels = "lib/python3.11/site-packages/nvidia/";
  install(wheels + "cuda_nvrtc/lib", "12.4", wheels + "cuda_runtime/include");
  for (const char* file : {"cuda_cccl/include/a", "cuda_nvcc/bin/ptxas", "cuda_cupti/lib/a", "cublas/lib/a"})
    scratch.write(wheels + file, "");
  const Toolkit toolkit = toolkits_under(scratch.path()).at(0);
  const auto parts = [&](const std::vector<Path>& folders) { return replace_all(names_of(folders), wheels, ""); };
  EXPECT_EQ(toolkit.version, 12'040);
  EXPECT_EQ(parts(toolkit.includes), "cuda_runtime/include cuda_cccl/include");
  EXPECT_EQ(parts(toolkit.programs), "cuda_nvcc/bin");
  EXPECT_THAT(parts(toolkit.libraries),
              ::testing::AllOf(::testing::HasSubstr("cupti"), ::testing::Not(::testing::HasSubstr("cublas"))));
}

TEST_F(FindToolkits, FindsTheHeadersOfACondaEnvironment) {
  install("lib", "12.0", "targets/x86_64-linux/include");
  EXPECT_EQ(names_of({toolkits_under(scratch.path()).at(0).includes.at(0)}), "targets/x86_64-linux/include");
}

TEST_F(FindToolkits, TakesTheNewestThatTheDriverRunsAndThatKnowsTheGpu) {
  install("lib64", "12.2", "include");
  install("nvidia/cuda_nvrtc/lib", "12.9", "nvidia/cuda_runtime/include");
  install("nvidia/cu13/lib", "13.1", "nvidia/cu13/include");
  EXPECT_EQ(choice_for({}), "13.1: it is the newest that was found");
  EXPECT_EQ(choice_for({13'000, 75}), "13.1: it is the newest that was found");
  EXPECT_EQ(choice_for({12'020, 90}), "12.9: the newer CUDA 13.1 needs a newer driver");
  EXPECT_EQ(choice_for({13'000, 70}), "12.9: the newer CUDA 13.1 cannot compile for sm_70");
  std::filesystem::remove_all(scratch / "nvidia/cuda_runtime");
  EXPECT_EQ(choice_for({12'020, 90}).substr(0, 4), "12.2");
}

TEST(Target, RunsWhereNvidiaSaysThatItDoes) {
  using launchtune_runtime::Target;
  const auto gpus_for = [](const Target& code) {
    std::vector gpus{80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121};
    std::erase_if(gpus, [&](int gpu) { return !runs_on(code, gpu); });
    return join(gpus, " ", [](int gpu) { return std::to_string(gpu); });
  };
  EXPECT_EQ(gpus_for({80}), "80 86 89");
  EXPECT_EQ(gpus_for({87}), "87");
  EXPECT_EQ(gpus_for({100}), "100 103");
  EXPECT_EQ(gpus_for({100, 'a'}), "100");
  EXPECT_EQ(gpus_for({90, 'a', true}), "90");
  EXPECT_EQ(gpus_for({100, 'f', true}), "100 103");
  EXPECT_EQ(gpus_for({103, 0, true}), "103 110 120 121");
}

}  // namespace
}  // namespace lt::testing
