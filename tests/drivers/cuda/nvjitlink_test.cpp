#include <gmock/gmock.h>

#include "drivers/cuda/nvrtc.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/text.hpp"
#include "tests/drivers/cuda/compiling.hpp"
#include "tests/support/errors.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

const char* const doubling = R"(extern "C" __global__ void k(float* y, float* x) {
  __shared__ float tile[100];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = 2 * tile[threadIdx.x ^ 1];
})";

CompileOutput assembled(const std::string& ptx, int arch = 90, const std::vector<std::string>& options = {}) {
  return assemble_ptx({.arch = arch, .files = {{"input.ptx", ptx}}, .options = options});
}

TEST(Ptx, AssemblesForItsOwnTargetAndForNewerOnes) {
  const std::string ptx = compiled(doubling, 75).ptx;
  for (const int arch : {75, 80, 90, 100, 120}) {
    const CompileOutput output = succeeded(assembled(ptx, arch));
    EXPECT_EQ(read_cubin(output.cubin).arch, arch);
    EXPECT_EQ(kernel_in(output).static_shared_bytes, 400) << arch;
    EXPECT_EQ(kernel_in(output).barriers, 1) << arch;
    EXPECT_EQ(output.ptx, ptx);
  }
}

TEST(Ptx, AssemblesTargetsOfOneArchitectureOrFamily) {
  const CompileOutput hopper = succeeded(assembled(compiled(doubling, 90, {"-arch=sm_90a"}).ptx, 90));
  EXPECT_EQ(read_cubin(hopper.cubin).arch, 90);
  const CompileOutput family = succeeded(assembled(compiled(doubling, 100, {"-arch=sm_100f"}).ptx, 103));
  EXPECT_EQ(read_cubin(family.cubin).arch, 103);
}

TEST(Ptx, ReportsSpillsUnderACapEveryTime) {
  const std::string ptx = compiled(hungry_kernel()).ptx;
  for (int time = 0; time < 2; ++time) {
    const CompileOutput output = succeeded(assembled(ptx, 90, {"-Xptxas=--maxrregcount=32", "--std=c++17"}));
    EXPECT_EQ(kernel_in(output).registers, 32);
    EXPECT_GT(spill_bytes_in(output.log, "k"), 0);
  }
}

TEST(Ptx, OverridesTheSourcesCapOnlyWhenAsked) {
  const std::string ptx = compiled(hungry_kernel("__maxnreg__(56)")).ptx;
  const std::string cap = "-Xptxas=--maxrregcount=40";
  EXPECT_EQ(kernel_in(assembled(ptx, 90, {cap})).registers, 56);
  EXPECT_EQ(kernel_in(assembled(ptx, 90, {cap, "-Xptxas=--override-directive-values"})).registers, 40);
}

TEST(Ptx, ChangesLoadsWithTheCacheOption) {
  if (nvrtc_version() >= 12'040 && nvrtc_version() < 12'060) GTEST_SKIP() << "this ptxas ignores -dlcm";
  const std::string ptx = compiled(doubling).ptx;
  EXPECT_NE(kernel_in(assembled(ptx, 90, {"-Xptxas=-dlcm=cg"})).code_hash, kernel_in(assembled(ptx)).code_hash);
}

TEST(Ptx, ReadsTheBlockThatPtxRequires) {
  const CompileOutput output = succeeded(assembled(R"(// .target sm_100f
.version 8.0
.target sm_90a, debug
.address_size 64
.extern .shared .align 16 .b8 global_smem[];
.visible .entry k(.param .u64 .ptr .global .align 1 out, .param .u32 n) .reqntid 128 {
  .reg .b32 %r;
  ld.param.u32 %r, [n];
  st.shared.u32 [global_smem], %r;
  ret;
}
.section .debug_info { }
.section .debug_abbrev { }
)"));
  EXPECT_EQ(kernel_in(output).required_block, (Dim3{128, 1, 1}));
  EXPECT_EQ(kernel_in(output).static_shared_bytes, 0);
  EXPECT_EQ(kernel_in(output).parameters.size(), 2U);
}

TEST(Ptx, SaysWhyItCannotAssemble) {
  const std::string ptx = compiled(doubling).ptx;
  const auto log_of = [](const CompileOutput& output) { return output.ok ? "(no error)" : output.log; };
  EXPECT_THAT(log_of(assembled(replace_all(ptx, "ld.param", "ld.parm"))), HasSubstr("input.ptx, line "));
  EXPECT_THAT(log_of(assembled(ptx, 80)), HasSubstr(".target is higher"));
  EXPECT_THAT(log_of(assembled(ptx, 90, {"-Xptxas=--bogus"})), HasSubstr("bogus"));
  EXPECT_THAT(log_of(assembled("hello")), HasSubstr("bad input"));
  EXPECT_THAT(log_of(assembled("")), HasSubstr("bad input"));
  EXPECT_THAT(error_of([&] { assembled(ptx, 99); }), HasSubstr("cannot compile for sm_99"));
}

}  // namespace
}  // namespace lt::testing
