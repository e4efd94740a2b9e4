#include <gtest/gtest.h>

#include <set>

#include "drivers/cuda/nvrtc.hpp"
#include "drivers/system/text.hpp"
#include "tests/drivers/cuda/compiling.hpp"

namespace lt::testing {
namespace {

struct Build {
  int arch = 0;
  bool linked = false;  // through nvJitLink, which keeps functions apart and relocates the calls
};

std::ostream& operator<<(std::ostream& out, const Build& build) {
  return out << "sm_" << build.arch << (build.linked ? "_linked" : "");
}

class CodeHash : public ::testing::TestWithParam<Build> {
 protected:
  static CompileOutput build(const std::string& text, const std::vector<std::string>& options = {}) {
    const auto [arch, linked] = GetParam();
    const CompileOutput output = compiled(text, arch, options);
    return linked ? succeeded(assemble_ptx({.arch = arch, .files = {{"a.ptx", output.ptx}}, .options = options}))
                  : output;
  }
  static std::string hash_of(const std::string& text, const std::vector<std::string>& options = {}) {
    return kernel_in(build(text, options)).code_hash;
  }
};
INSTANTIATE_TEST_SUITE_P(Builds, CodeHash,
                         ::testing::Values(Build{80}, Build{90}, Build{120}, Build{80, true}, Build{120, true}),
                         ::testing::PrintToStringParamName());

const char* const rich_kernel = R"(
  __constant__ int filter[2] = {101, 102};
  __device__ int left[2] = {103, 104}, right[2] = {103, 105};
  __device__ int* chosen = left;
  __device__ __noinline__ int callee(int x) { return x * 106; }
  extern "C" __global__ void /*attribute*/ k(int* y /*parameter*/) {
    __shared__ int tile[108];
    tile[threadIdx.x] = filter[y[0]] + chosen[y[1]] + left[y[2]] + right[y[3]];
    __syncthreads();
    printf("value %d", callee(tile[y[4]]));
  })";

TEST_P(CodeHash, ChangesWithAllThatTheKernelRunsOrReads) {
  const std::vector<std::pair<std::string, std::string>> edits{
      {"y[4]", "y[5]"},
      {"102", "202"},
      {"104", "204"},
      {"106", "206"},
      {"108", "208"},
      {"value", "Value"},
      {"chosen = left", "chosen = right"},
      {"chosen = left", "chosen = left + 1"},
      {"/*parameter*/", ", int unused"},
      {"/*attribute*/", "__launch_bounds__(128)"},
      {"/*attribute*/", "__launch_bounds__(256)"},
  };
  std::set<std::string> seen{hash_of(rich_kernel)};
  for (const auto& [from, to] : edits)
    EXPECT_TRUE(seen.insert(hash_of(replace_all(rich_kernel, from, to))).second) << to;
}

TEST_P(CodeHash, IgnoresNamesLinesAndOtherKernels) {
  const std::string expected = hash_of(rich_kernel);
  EXPECT_EQ(hash_of(replace_all(replace_all(rich_kernel, "callee", "a_longer_name"), "filter", "f")), expected);
  EXPECT_EQ(hash_of(rich_kernel, {"-lineinfo"}), hash_of(std::string("\n\n") + rich_kernel, {"-lineinfo"}));
  EXPECT_EQ(hash_of("__global__ void other(int* y) { *y = 1; }" + std::string(rich_kernel)), expected);
}

TEST_P(CodeHash, IgnoresACapUnlessItChangesTheCode) {
  const std::string tiny = "extern \"C\" __global__ void k(int* y) { *y = 1; }";
  EXPECT_EQ(hash_of(tiny, {"-Xptxas=--maxrregcount=64"}), hash_of(tiny));
  EXPECT_NE(hash_of(hungry_kernel(), {"-Xptxas=--maxrregcount=64"}), hash_of(hungry_kernel()));
}

TEST_P(CodeHash, IsEqualForTemplateInstancesWithEqualCode) {
  const CompileOutput output = build(R"(
    __device__ int offset = 5;
    __device__ __noinline__ int callee(int x) { return x * offset; }
    template <int used, int unused> __global__ void k(int* y) { *y = callee(*y) + used; }
    template __global__ void k<1, 1>(int*);
    template __global__ void k<1, 2>(int*);
    template __global__ void k<2, 1>(int*);)");
  EXPECT_EQ(kernel_in(output, "_Z1kILi1ELi1EEvPi").code_hash, kernel_in(output, "_Z1kILi1ELi2EEvPi").code_hash);
  EXPECT_NE(kernel_in(output, "_Z1kILi1ELi1EEvPi").code_hash, kernel_in(output, "_Z1kILi2ELi1EEvPi").code_hash);
}

TEST(CodeHashOfNvrtc, IsEqualForInstancesThatSeparateCompilesName) {
  const auto hash_of = [](const std::string& name) {
    const std::string text = "template <int n> __global__ void k(int* y) { static int calls; *y = calls++; }";
    const CompileOutput output =
        succeeded(compile_with_nvrtc({.arch = 90, .files = {{"a.cu", text}}, .names = {name}}));
    return kernel_in(output, output.symbols.at(0)).code_hash;
  };
  EXPECT_EQ(hash_of("&k<1>"), hash_of("&k<1000>"));
}

TEST(CodeHashOfNvrtc, ChangesWithRequiredShapes) {
  std::set<std::string> seen;
  for (const std::string attribute : {"", "__cluster_dims__(2, 1, 1)", "__cluster_dims__(1, 2, 1)",
                                      "__block_size__((64, 1, 1))", "__block_size__((32, 2, 1))"}) {
    EXPECT_TRUE(
        seen.insert(kernel_in(compiled("extern \"C\" __global__ void " + attribute + " k() {}")).code_hash).second)
        << attribute;
  }
}

}  // namespace
}  // namespace lt::testing
