#include <gmock/gmock.h>

#include "drivers/cuda/nvrtc.hpp"
#include "tests/ptx/kernels.hpp"
#include "tests/support/random_kernel.hpp"
#include "tuner/ptx/analysis/analysis.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

std::string why(const ptx::Module& module) { return ptx::why_block_matters({module, kernel_of(module)}).value_or(""); }

TEST(BlockIndependence, IsProvedForTheUsualWaysToIndex) {
  for (const char* body :
       {"if (i < n) a[i] = sinf(b[i]);", "for (int j = i; j < n; j += gridDim.x * blockDim.x) a[j] += 1;",
        "a[size_t(blockIdx.x) * blockDim.x + threadIdx.x] = 1;",
        "a[(blockIdx.y * blockDim.y + threadIdx.y) * gridDim.x * blockDim.x + i] = 1;",
        "a[n + blockIdx.x * blockDim.x + m + threadIdx.x] = 1;", "a[global_thread()] = 1;", "atomicAdd(a, b[i]);"}) {
    EXPECT_EQ(why(with_body(body)), "") << body;
  }
}

TEST(BlockIndependence, IsRefusedWithItsReason) {
  const std::map<std::string, std::string> reasons{
      {"a[blockIdx.x * 256 + threadIdx.x] = 1;", "other than in blockIdx * blockDim + threadIdx"},
      {"a[blockIdx.y * blockDim.x + threadIdx.y] = 1;", "other than"},
      {"a[i] = gridDim.x;", "gridDim.x"},
      {"a[i] = gridDim.x * blockDim.y;", "other than"},
      {"if (threadIdx.x == 0) a[i] = 1;", "threadIdx.x"},
      {"a[(n > 0 ? blockIdx.x * blockDim.x : m) + threadIdx.x] = 1;", "other than"},
      {"a[size_t(int(blockIdx.x * blockDim.x)) + threadIdx.x] = 1;", "other than"},
      {"int keep[9] = {}; keep[n] = threadIdx.x; a[i] = keep[m];", "threadIdx.x"},
      {"a[i] = own_thread();", "threadIdx.x"},
      {"a[i] = chosen();", "cannot tell"},
      {"a[i] = 1; __syncthreads(); b[i] = a[i ^ 1];", "barrier"},
      {"__shared__ float s[8]; s[i % 8] = b[i]; a[i] = s[n];", "shared memory"},
      {"a[i] = __shfl_xor_sync(~0U, b[i], 1);", "warp operation"},
      {R"(unsigned lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); a[i] = lane;)", "%laneid"},
      {"atomicExch(b, float(i));", "order of the threads"},
      {R"(float x; asm("ld .volatile.global.f32 %0, [%1];" : "=f"(x) : "l"(b)); a[i] = x;)", "wait for each other"},
      {"a[i] = atomicAdd(b, 1);", "result of an atomic"},
      {"while (*(volatile float*)b == 0) {}", "wait for each other"},
      {"atomicAdd_block(a + i / 256, 1);", "only within a block"},
      {R"(asm volatile("st.relaxed.gpu.f32 [%0], %1;" :: "l"(a), "f"(b[i]));)", "order of the threads"},
      {R"(float x; asm("ldu.global.f32 %0, [%1];" : "=f"(x) : "l"(b + i / 32)); a[i] = x;)", "warp operation"},
      {R"(float x = b[i]; a[i] = x;
          asm("{ .reg .pred p; setp.lt.s32 p, %1, 32; @p bra.uni END; neg.f32 %0, %0; END: }" : "+f"(x) : "r"(i));
          b[i] = x;)",
       "warp operation"},
      {R"(asm volatile("pmevent 1;");)", "cannot tell what pmevent does"}};
  for (const auto& [body, reason] : reasons) EXPECT_THAT(why(with_body(body)), HasSubstr(reason)) << body;
}

TEST(BlockIndependence, DoesNotCancelTwoValuesOfOneRegister) {
  const auto why_with = [](const std::string& between) {
    return why(ptx::parse(R"(.version 9.0
      .entry k(.param .u64 p) { .reg .b32 %r<9>;
        mov.u32 %r0, 1; mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mov.u32 %r3, %tid.x;
        mul.lo.u32 %r4, %r1, %r2; mul.lo.u32 %r5, %r4, %r0; )" +
                          between + " mad.lo.u32 %r6, %r3, %r0, %r5; st.global.u32 [%r6], 0; }"));
  };
  EXPECT_EQ(why_with(""), "");
  EXPECT_NE(why_with("mov.u32 %r0, 2;"), "");
  EXPECT_EQ(why_with("{ .reg .b32 %r0; mov.u32 %r0, 2; }"), "") << "that is another register";
}

TEST(BlockIndependence, SeesTheOuterRegistersThatAnInnerScopeDoesNotHide) {
  const auto why_with = [](const std::string& scope) {
    return why(ptx::parse(".version 9.0\n.entry k() { .reg .b32 %r<9>; mov.u32 %r5, %tid.x; {" + scope + "} }"));
  };
  EXPECT_EQ(why_with(".reg .b32 %r<6>; st.global.u32 [0], %r5;"), "");
  EXPECT_NE(why_with(".reg .b32 %r<5>; st.global.u32 [0], %r5;"), "");
  EXPECT_NE(why_with("st.global.u32 [0], %r5; .reg .b32 %r5;"), "");
}

TEST(BlockIndependence, OfRandomKernelsIsWhatTheyWereBuiltWith) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const std::string source = RandomKernel(seed, seed % 3 != 0).source();
    EXPECT_EQ(why(compiled(source)).empty(), seed % 3 == 0) << source;
  }
}

// "reads / writes / addresses / loop counts / branches", each as the letters of with_body's arguments.
std::string use_in(const std::string& body) {
  const ptx::Module module = with_body(body);
  const ptx::ArgumentUse use = ptx::argument_use({module, kernel_of(module)}, {{0}, {1}, {2}});
  const auto letters = [](const ptx::Slots& slots) {
    return join(slots, "", [](const ptx::ParameterSlot& slot) { return std::string(1, "abtnm"[slot.parameter]); });
  };
  return join(std::array{use.reads, use.writes, use.addresses, use.loop_counts, use.branches}, "/", letters);
}

TEST(ArgumentUse, FollowsPointersAndScalars) {
  EXPECT_EQ(use_in("if (i < n) a[i] = b[i * m];"), "b/a/m//n");
  EXPECT_EQ(use_in("float x = b[i];\n#pragma unroll 1\ndo x *= x; while (--n); a[i] = x;"), "b/a//n/");
  EXPECT_EQ(use_in("atomicAdd(a + int(b[i]), 1);"), "ab/a///");
  EXPECT_EQ(use_in("(i % 2 ? a : b)[i] = 1;"), "/ab///");
}

TEST(ArgumentUse, FollowsScalarsIntoCalleesAndThroughLocalMemory) {
  EXPECT_EQ(use_in("clear(a + n);"), "/abt/n//");
  EXPECT_EQ(use_in("int keep[9] = {}; keep[i % 9] = m; if (keep[i % 7] > 0) a[i] = 1;"), "/a///m");
}

TEST(ArgumentUse, DoesNotTraceAPointerThatACalleeGetsInARegister) {
  const ptx::Module module = ptx::parse(R"(.version 9.0
    .global .u32 spare;
    .func set(.reg .b64 p) { .reg .b64 q; .reg .pred is_null;
      setp.eq.u64 is_null, p, 0; mov.u64 q, spare; @!is_null mov.u64 q, p; st.global.u32 [q], 1; }
    .entry k(.param .u64 a) { .reg .b64 p; ld.param.u64 p, [a]; call set, (p); })");
  EXPECT_EQ(ptx::argument_use({module, kernel_of(module)}, {{0}}).writes, ptx::Slots{{0}});
}

TEST(ArgumentUse, TakesAWriteThatItCannotTraceForOneThroughEveryPointer) {
  EXPECT_EQ(use_in("table[i][0] = 1;"), "t/abt///");
  EXPECT_EQ(use_in("(i % 2 ? a : table[0])[i] = 1;"), "t/abt///");
  EXPECT_EQ(use_in("clear(a + i);"), "/abt///");
  EXPECT_EQ(use_in("*(char*)(size_t(n) + ((char*)b - (char*)a)) = 1;"), "/abt/n//");
}

TEST(BlockLimits, ComeFromSharedArraysAndFromAMissingBlockDim) {
  const auto limits_of = [](const std::string& body) {
    const ptx::Module module = compiled("__global__ void k(float* a, int n) { __shared__ float s[200];" + body +
                                        "__syncthreads(); a[0] = s[n]; }");
    return ptx::block_limits({module, kernel_of(module)});
  };
  EXPECT_EQ(limits_of("s[2 * threadIdx.x] = 1;").most_x, 100);
  EXPECT_EQ(limits_of("if (threadIdx.x < n) s[threadIdx.x] = a[1];").most_x, std::nullopt);
  EXPECT_EQ(limits_of("s[threadIdx.x / 32] = 1;").most_x, std::nullopt);
  EXPECT_THAT(limits_of("s[threadIdx.y * blockDim.x + threadIdx.x] = 1;").is_compiled_in,
              ::testing::ElementsAre(false, true, false));
}

}  // namespace
}  // namespace lt::testing
