#include <gmock/gmock.h>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/nvrtc.hpp"
#include "drivers/system/process.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"
#include "tuner/ptx/rewrite/delay_blocks.hpp"

namespace lt::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Calls, a table of functions, inline assembly with labels of its own, textures and a structure by value.
const std::string varied_source = R"cu(
struct Pair { const float* in; int n; };
__device__ __noinline__ float twice(float x) { return 2 * x; }
__device__ float half_of(float x) { return x / 2; }
__device__ float (*table[])(float) = {twice, half_of};
extern "C" __global__ void __launch_bounds__(256) k(float* out, Pair pair, cudaTextureObject_t texture) {
  extern __shared__ float4 s[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (int j = 0; j < pair.n; ++j) s[j] = reinterpret_cast<const float4*>(pair.in)[j];
  asm volatile("{ .reg .pred p; /* ; } */ AGAIN: setp.gt.s32 p, %0, 9; @p sub.s32 %0, %0, 9; @p bra AGAIN; }" : "+r"(i));
  asm volatile("{ .reg .pred p; AGAIN: setp.gt.s32 p, %0, 3; @!p bra DONE; sub.s32 %0, %0, 3; bra AGAIN; DONE: }" : "+r"(i));
  if (i < 0) printf("// not a comment; {%d}\n", i);
  out[i] = table[i % 2](s[i].y) + twice(tex2D<float>(texture, i, 1)) + __shfl_xor_sync(~0U, i, 1);
})cu";

std::string ptx_of(const std::vector<std::string>& options) {
  return compile_with_nvrtc({.arch = 90, .files = {{"k.cu", varied_source}}, .options = options}).ptx;
}

std::string machine_code_of(const std::string& ptx) {
  const CompileOutput output = assemble_ptx({.arch = 90, .files = {{"k.ptx", ptx}}});
  if (!output.ok) return "error: " + output.log;
  const Cubin cubin = read_cubin(output.cubin);
  return std::ranges::find(cubin.kernels, "k", &CubinKernel::symbol)->code_hash;
}

TEST(PtxParser, PrintsWhatAssemblesToTheSameMachineCode) {
  for (const std::vector<std::string>& options : {std::vector<std::string>{}, {"-lineinfo"}, {"-G"}}) {
    const std::string ptx = ptx_of(options);
    ASSERT_THAT(machine_code_of(ptx), ::testing::Not(HasSubstr("error")));
    EXPECT_EQ(machine_code_of(to_string(parse(ptx))), machine_code_of(ptx));
  }
}

TEST(PtxParser, PrintsClangsPtxSoThatItAssemblesToTheSameMachineCode) {
  const testing::Scratch folder;
  const auto source = folder.write("k.cu", R"cu(
    struct Pair { const float* in; int n; };
    __attribute__((constant)) float weights[3] = {1, 2, 1};
    __attribute__((device, noinline)) float twice(float x) { return 2 * x; }
    extern "C" __attribute__((global)) void k(float* out, Pair pair) {
      __attribute__((shared)) float s[256];
      int i = __nvvm_read_ptx_sreg_tid_x();
      for (int j = 0; j < pair.n; ++j) s[i] += weights[j % 3] * pair.in[i + j];
      __syncthreads();
      asm volatile("{ .reg .pred p; setp.gt.s32 p, %0, 9; @p sub.s32 %0, %0, 9; }" : "+r"(i));
      out[i] = twice(s[i ^ 1]);
    })cu");
  for (const char* option : {"-O0", "-O3", "-gline-tables-only"}) {
    const ProcessOutput clang = run_program({"clang++", "--cuda-device-only", "--cuda-gpu-arch=sm_60", "-nocudainc",
                                             "-nocudalib", "-w", "-O2", option, "-S", "-o", "-", source});
    ASSERT_EQ(clang.exit_status, 0) << clang.err;
    ASSERT_THAT(machine_code_of(clang.out), ::testing::Not(HasSubstr("error"))) << option;
    EXPECT_EQ(machine_code_of(to_string(parse(clang.out))), machine_code_of(clang.out)) << option;
  }
}

// Triton annotates pointers, puts a lone register in braces, spaces its addresses and ends with empty sections.
TEST(PtxParser, PrintsTritonsFormsSoThatTheyAssembleToTheSameMachineCode) {
  const std::string ptx = R"ptx(.version 8.0
.target sm_90a
.address_size 64
.extern .shared .align 16 .b8 global_smem[];
.visible .entry k(.param .u64 .ptr .global .align 1 k_param_0, .param .u32 k_param_1)
.reqntid 128
{
  .reg .pred %p<2>;
  .reg .b32 %r<4>;
  .reg .b64 %rd<2>;
  .loc 1 3 0  // k.py:3:0
$L__func_begin0:
  ld.param.b64 %rd1, [k_param_0];
  ld.param.b32 %r1, [k_param_1];
  mov.u32 %r2, %tid.x;
  setp.lt.s32 %p1, %r2, %r1;
  mov.u32 %r3, 0x0;
  @%p1 ld.global.L1::evict_last.b32 { %r3 }, [ %rd1 + 4 ];
  @%p1 st.global.v2.b32 [ %rd1 + 0 ], { %r3, %r2 };
  ret;
$L__func_end0:
}
.file 1 "k.py"
.section .debug_macinfo { }
)ptx";
  ASSERT_THAT(machine_code_of(ptx), ::testing::Not(HasSubstr("error")));
  EXPECT_EQ(machine_code_of(to_string(parse(ptx))), machine_code_of(ptx));
}

TEST(PtxParser, KnowsTheParametersAndTheVariables) {
  const Module module = parse(ptx_of({}));
  const Function& kernel = *module.find("k");
  EXPECT_TRUE(kernel.is_kernel);
  EXPECT_THAT(kernel.directives, HasSubstr(".maxntid 256"));
  ASSERT_EQ(kernel.parameters.size(), 3);
  EXPECT_EQ(kernel.parameters[1].name, "k_param_1");
  EXPECT_EQ(kernel.parameters[1].bytes, 16);
  EXPECT_TRUE(module.find_variable("s")->is_in("shared"));
}

TEST(PtxParser, SplitsOperandsOutsideBrackets) {
  const Statement load = parse_statements("@!%p1 ld.shared::cta.v2.f32 {%f1, %f2}, [tile + 8];").at(0);
  EXPECT_EQ(load.guard, "!%p1");
  EXPECT_EQ(load.opcode(), "ld");
  EXPECT_TRUE(load.has_modifier("shared"));
  EXPECT_FALSE(load.has_modifier("share"));
  EXPECT_THAT(load.operands, ElementsAre("{%f1, %f2}", "[tile + 8]"));
  EXPECT_THAT(names_in("[%tid.x + 0f3F800000, _, a]"), ElementsAre("%tid.x", "a"));
}

TEST(PtxParser, RefusesOtherTextByItsLine) {
  EXPECT_THAT(testing::error_of([] { parse("int main() {}"); }), HasSubstr("PTX starts with .version"));
  EXPECT_THAT(testing::error_of([] { parse(".version 9.0\n.entry k() {\nret;\nadd.s32 a, b\n"); }), HasSubstr("PTX:4"));
  EXPECT_THAT(testing::error_of([] { parse(".version 9.0\n.entry k() { { ret; }"); }), HasSubstr("never closed"));
  EXPECT_THAT(testing::error_of([] { parse(".version 9.0\n.entry k() {\n.loc 1 2 3 trap;\n}"); }), HasSubstr(".loc"));
}

TEST(DelayBlocks, GivesOtherMachineCode) {
  Module module = parse(ptx_of({}));
  const std::string before = machine_code_of(to_string(module));
  delay_blocks(*module.find("k"), 1000);
  EXPECT_THAT(machine_code_of(to_string(module)),
              ::testing::AllOf(::testing::Ne(before), ::testing::Not(HasSubstr("error"))));
}

}  // namespace
}  // namespace lt::ptx
