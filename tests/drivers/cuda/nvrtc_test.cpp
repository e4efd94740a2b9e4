#include <gmock/gmock.h>

#include "drivers/cuda/nvrtc.hpp"
#include "tests/drivers/cuda/compiling.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Nvrtc, GivesASymbolForEachName) {
  const CompileOutput output =
      succeeded(compile_with_nvrtc({.arch = 90,
                                    .files = {{"main.cu", "#include \"lib/k.cuh\"\n__constant__ int c;"},
                                              {"lib/k.cuh", "template <int> __global__ void k() {}"}},
                                    .names = {"&k<4>", "&c"}}));
  EXPECT_THAT(output.symbols, ElementsAre("_Z1kILi4EEvv", "c"));
}

TEST(Nvrtc, FindsTheToolkitsHeadersWithNoOption) {
  const CompileOutput output = compiled(R"(
    #include <cuda_fp16.h>
    #include <cuda/std/cstdint>
    extern "C" __global__ void k(half, cuda::std::int64_t) {})");
  EXPECT_EQ(kernel_in(output).parameters.at(0).bytes, 2U);
}

TEST(Nvrtc, GivesEqualBytesForEqualRequests) {
  const std::string text = "namespace { __device__ int n; } __global__ void k(int* y) { *y = n++; }";
  EXPECT_EQ(compiled(text).cubin, compiled(text).cubin);
}

TEST(Nvrtc, LetsAnOptionChooseTheTarget) {
  EXPECT_THAT(compiled("__global__ void k() {}", 90, {"-arch=sm_90a"}).ptx, HasSubstr(".target sm_90a"));
}

TEST(Nvrtc, ReportsBadCodeAndBadOptionsInItsLog) {
  const CompileOutput bad_code = compile_with_nvrtc({.arch = 90, .files = {{"main.cu", "\nmistake"}}});
  EXPECT_FALSE(bad_code.ok);
  EXPECT_THAT(bad_code.log, HasSubstr("main.cu(2): error"));
  const CompileOutput bad_option = compile_with_nvrtc({.arch = 90, .files = {{"main.cu", ""}}, .options = {"--bogus"}});
  EXPECT_FALSE(bad_option.ok);
  EXPECT_THAT(bad_option.log, HasSubstr("--bogus"));
}

}  // namespace
}  // namespace lt::testing
