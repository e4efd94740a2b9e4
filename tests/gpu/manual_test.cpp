#include "tests/support/manual.hpp"

#include "drivers/cuda/toolkit.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using FirstKernel = GpuTest;

TEST_F(FirstKernel, OfTheManualLaunchesAsItWasTuned) {
  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  if (!nvcc || device().at("arch").text() != "sm_90") GTEST_SKIP() << "the page uses nvcc, for sm_90";
  ASSERT_TRUE(ends_with(follow_first_kernel(scratch, *nvcc), 0, {}));
  EXPECT_THAT(run_program({scratch / "blur"}).out, ::testing::MatchesRegex("[1-9][0-9]* x [1-9][0-9]*: cudaSuccess\n"));
}

}  // namespace
}  // namespace lt::testing
