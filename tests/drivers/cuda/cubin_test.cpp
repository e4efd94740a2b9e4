#include <gmock/gmock.h>

#include <cstddef>
#include <random>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/nvrtc.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/files.hpp"
#include "tests/drivers/cuda/compiling.hpp"
#include "tests/support/errors.hpp"

// old_abi.cubin is old_abi.ptx through `ptxas -arch=sm_90` of CUDA 12.4, as Triton would build it.
asm(R"(.pushsection .rodata
       old_abi_begin: .incbin "tests/drivers/cuda/old_abi.cubin"
       old_abi_end: .popsection)");
extern "C" const char old_abi_begin, old_abi_end;

namespace lt::testing {
namespace {

using ::testing::_;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

const char* const varied_kernels = R"(
  __constant__ float filter[4] = {1, 2, 3, 4};
  __device__ int counts[7];
  __managed__ double total = 3;
  namespace ns { __device__ int* first = counts; }
  __device__ __noinline__ float pick(float x, int i) {
    float table[20];
    for (int j = 0; j < 20; ++j) table[j] = x * j;
    return table[i];
  }
  struct Big { char bytes[5000]; };
  extern "C" {
  __global__ void empty() {}
  __global__ void __launch_bounds__(192) tiled(float* y, short n) {
    __shared__ float tile[100];
    tile[threadIdx.x] = y[n] + filter[n];
    __syncthreads();
    y[0] = pick(tile[n], n);
    asm volatile("bar.sync 2, 64;");
  }
  __global__ void dynamic(double* y) {
    extern __shared__ double tile_of_any_size[];
    *y = sin(tile_of_any_size[3]) + total;
  }
  __global__ void __maxnreg__(40) large(char c, Big big, int* y) {
    static int calls;
    *y = big.bytes[c] + calls++;
    printf("%d", counts[c]);
  }
  })";

// The number before `words` in what ptxas says of a kernel; 0 where it leaves them out.
int reported(const std::string& log, const std::string& symbol, std::string_view words) {
  const std::size_t start = log.find("Used ", log.find("entry function '" + symbol + "'"));
  const std::string line = log.substr(start, log.find('\n', start) - start);
  const std::size_t end = line.find(words);
  return end == std::string::npos ? 0 : std::stoi(line.substr(line.rfind(' ', end - 1)));
}

class CubinFor : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(EveryArchitecture, CubinFor, ::testing::ValuesIn(supported_archs()),
                         ::testing::PrintToStringParamName());

TEST_P(CubinFor, HoldsWhatPtxasReportsAndWhatTheSourceDeclares) {
  if (GetParam() < 70) GTEST_SKIP() << "parameters are limited to 4 KiB";
  const CompileOutput output = compiled(varied_kernels, GetParam());
  const Cubin cubin = read_cubin(output.cubin);
  EXPECT_EQ(cubin.arch, GetParam());
  EXPECT_THAT(cubin.kernels, SizeIs(4));
  for (const CubinKernel& kernel : cubin.kernels) {
    SCOPED_TRACE(kernel.symbol);
    EXPECT_EQ(kernel.registers, reported(output.log, kernel.symbol, " registers"));
    EXPECT_EQ(kernel.barriers, reported(output.log, kernel.symbol, " barriers"));
    EXPECT_EQ(kernel.stack_bytes, reported(output.log, kernel.symbol, " bytes cumulative stack"));
    EXPECT_EQ(kernel.static_shared_bytes, reported(output.log, kernel.symbol, " bytes smem"));
  }
  const CubinKernel tiled = kernel_in(output, "tiled");
  const CubinKernel large = kernel_in(output, "large");
  EXPECT_EQ(tiled.barriers, 3);
  EXPECT_EQ(tiled.max_threads, 192);
  EXPECT_EQ(large.max_threads, std::nullopt);
  EXPECT_EQ(large.max_registers, 40);
  EXPECT_EQ(kernel_in(output, "empty").max_registers, std::nullopt);
  EXPECT_THAT(tiled.parameters, ElementsAre(FieldsAre(0, 8), FieldsAre(8, 2)));
  EXPECT_THAT(large.parameters, ElementsAre(FieldsAre(0, 1), FieldsAre(1, 5000), FieldsAre(5008, 8)));
  EXPECT_THAT(cubin.variables,
              UnorderedElementsAre(FieldsAre("filter", 16, true, _, _), FieldsAre("counts", 28, false, _, _),
                                   FieldsAre("total", 8, false, _, _), FieldsAre("_ZN2ns5firstE", 8, false, _, _)));
}

TEST_P(CubinFor, TellsTheSourcesWarpCollectivesFromTheCompilers) {
  const auto uses_them = [](const std::string& value) {
    const std::string text = "extern \"C\" __global__ void k(int* y) { int x = y[threadIdx.x]; y[x] = " + value + "; }";
    return kernel_in(compiled(text, GetParam())).uses_warp_collectives;
  };
  EXPECT_TRUE(uses_them("__shfl_xor_sync(~0u, x, 1)"));
  EXPECT_TRUE(uses_them("__ballot_sync(~0u, x)"));
  EXPECT_FALSE(uses_them("atomicAdd(y, 1)"));
  EXPECT_FALSE(uses_them("__syncthreads_count(x)"));
}

TEST(Cubin, CountsWhatALinkedKernelCalls) {
  for (const int arch : {80, 90, 120}) {
    const CompileOutput output =
        succeeded(assemble_ptx({.arch = arch, .files = {{"a.ptx", compiled(varied_kernels, arch).ptx}}}));
    const CubinKernel tiled = kernel_in(output, "tiled");
    EXPECT_GE(tiled.stack_bytes, 80) << arch;
    EXPECT_EQ(tiled.static_shared_bytes, 400) << arch;
    EXPECT_EQ(tiled.barriers, 3) << arch;
    EXPECT_THAT(read_cubin(output.cubin).kernels, SizeIs(4)) << arch;
    EXPECT_THAT(read_cubin(output.cubin).variables, SizeIs(4)) << arch;
  }
}

TEST(Cubin, ReadsTheFormatOfCuda12) {
  const Cubin cubin = read_cubin({&old_abi_begin, &old_abi_end});
  EXPECT_EQ(cubin.arch, 90);
  const CubinKernel& kernel = cubin.kernels.at(0);
  EXPECT_EQ(kernel.registers, 8);
  EXPECT_EQ(kernel.barriers, 2);
  EXPECT_EQ(kernel.static_shared_bytes, 512);
  EXPECT_EQ(kernel.required_block, (Dim3{128, 1, 1}));
  EXPECT_THAT(kernel.parameters, ElementsAre(FieldsAre(0, 8), FieldsAre(8, 4)));
}

TEST(Cubin, ReadsRequiredShapes) {
  const CubinKernel clustered = kernel_in(compiled("extern \"C\" __global__ void __cluster_dims__(2, 3, 1) k() {}"));
  EXPECT_EQ(clustered.required_cluster, (Dim3{2, 3, 1}));
  EXPECT_EQ(clustered.required_block, std::nullopt);
  const CubinKernel sized = kernel_in(compiled("extern \"C\" __global__ void __block_size__((32, 2, 1)) k() {}"));
  EXPECT_EQ(sized.required_block, (Dim3{32, 2, 1}));
}

TEST(Cubin, ReadsDebugBuildsAndRecursion) {
  const std::string text = R"(
    __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    extern "C" __global__ void k(int* y) { volatile int table[10]; table[y[1]] = 1; *y = fibonacci(table[*y]); })";
  EXPECT_GE(kernel_in(compiled(text)).stack_bytes, 40);
  EXPECT_GE(kernel_in(compiled(text, 90, {"-G"})).stack_bytes, 40);
}

TEST(Cubin, LeavesOutTheVariablesOfHeadersAndOfTheCompiler) {
  const CompileOutput output = compiled(R"(
    #include <cuda/std/utility>
    #include <cuda/std/cassert>
    struct Shape { __device__ virtual int sides() { return 3; } };
    __device__ int mine;
    template <class T> __device__ void check(T n) { assert(n > 0); }
    __global__ void k(int* y, Shape** shape) {
      const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71};
      check(*y);
      *shape = new Shape;
      *y = primes[*y] + mine;
    })");
  EXPECT_THAT(read_cubin(output.cubin).variables, ElementsAre(FieldsAre("mine", 4, false, _, _)));
}

TEST(Cubin, SaysWhatToDoWithAFileThatCannotBeLoaded) {
  EXPECT_THAT(error_of([] { read_cubin(".version 8.0"); }), HasSubstr("not a cubin"));
  EXPECT_THAT(error_of([] { read_cubin(read_file("/proc/self/exe")); }), HasSubstr("not a 64-bit cubin"));
  EXPECT_THAT(error_of([] { read_cubin(compiled(varied_kernels, 90, {"-rdc=true"}).cubin); }), HasSubstr("not linked"));
}

bool is_refused(const std::string& bytes) {
  try {
    read_cubin(bytes);
  } catch (const Error& error) {
    EXPECT_EQ(error.cause(), Cause::bad_input);
    return true;
  }
  return false;
}

TEST(Cubin, RefusesEveryTruncation) {
  const std::string whole = compiled("__global__ void k(int* y) { *y = 1; }").cubin;
  for (std::size_t size = 0; size < whole.size(); ++size) ASSERT_TRUE(is_refused(whole.substr(0, size))) << size;
}

TEST(Cubin, ThrowsNothingButBadInputOnDamagedBytes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
  for (const int arch : {80, 120}) {
    const std::string whole = compiled(varied_kernels, arch).cubin;
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
      std::string damaged = whole;
      for (std::size_t hit = 0; hit < 8; ++hit) {
        damaged.replace(random() % (whole.size() - 8), hit + 1, hit + 1,
                        static_cast<char>(hit % 2 == 0 ? random() : 0xff));
      }
      refused += is_refused(damaged) ? 1 : 0;
    }
    EXPECT_GT(refused, 300) << "the damage seldom reaches what is read";
  }
}

TEST(Spills, AreThoseOfTheKernelNamed) {
  const std::string_view log =
      "ptxas info    : Function properties for k2\n"
      "    8 bytes stack frame, 12 bytes spill stores, 16 bytes spill loads\n"
      "ptxas info    : Function properties for k\n"
      "ptxas         .     928 bytes stack frame, 1488 bytes spill stores, 2052 bytes spill loads\n";
  EXPECT_EQ(spill_bytes_in(log, "k"), 1488);
  EXPECT_EQ(spill_bytes_in(log, "k2"), 12);
  EXPECT_EQ(spill_bytes_in(log, "other"), 0);
}

TEST(Spills, AppearInNvrtcsLogOnlyUnderALowCap) {
  EXPECT_EQ(spill_bytes_in(compiled(hungry_kernel()).log, "k"), 0);
  EXPECT_GT(spill_bytes_in(compiled(hungry_kernel("__maxnreg__(32)")).log, "k"), 0);
}

TEST(Demangle, ChangesOnlyMangledNames) {
  EXPECT_EQ(demangle("_ZN2ns5scaleIfLi4EEEvPT_"), "void ns::scale<float, 4>(float*)");
  for (const char* plain : {"f", "saxpy", "_Z9short", ""}) EXPECT_EQ(demangle(plain), plain);
}

}  // namespace
}  // namespace lt::testing
