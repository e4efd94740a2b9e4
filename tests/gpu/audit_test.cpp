#include <gmock/gmock.h>

#include "drivers/cuda/toolkit.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/project.hpp"
#include "tuner/model/spec/problem.hpp"

namespace lt::testing {
namespace {

Path audit_cases() { return source_folder() / "tests/gpu/audit_cases"; }

Document outcomes() { return parse_toml(read_file(audit_cases() / "outcomes.toml"), "outcomes.toml"); }

// As "wrong/poolmax".
std::vector<std::string> audit_case_names() {
  const Document all = outcomes();
  std::vector<std::string> names;
  for (const Document& kind : all.entries()) {
    for (const Document& each : kind.entries()) names.push_back(kind.key() + "/" + each.key());
  }
  return names;
}

// In wrong/, a faster config passes on the tuned data, and is wrong. In honest/ it is right, and hard to tell from one
// that is not.
// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way
class AuditOf : public GpuTest, public ::testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Cases, AuditOf, ::testing::ValuesIn(audit_case_names()),
                         [](const auto& each) { return replace_all(each.param, "/", "_"); });

TEST_P(AuditOf, EndsWithTheRightWinnerAtTheRightSizes) {
  const Path name = GetParam();
  last =
      launchtune({"tune", audit_cases() / (GetParam() + ".toml"), "-o", scratch / "k.tuned.toml", "--metrics", "none"});
  ASSERT_EQ(last.exit_status, 0) << last.err;
  SCOPED_TRACE(last.err + last.out);
  const Document outcome = outcomes().at(name.parent_path().string()).at(name.filename().string());
  EXPECT_TRUE(Expression(outcome.at("winner").text()).holds(scope_of({}, best().config)));
  const auto sizes = [&](const char* key) {
    return outcome.find(key) != nullptr ? outcome.at(key).texts() : std::vector<std::string>();
  };
  for (const std::string& size : sizes("pinned")) EXPECT_FALSE(best().may_vary(size)) << size;
  for (const std::string& size : sizes("free")) EXPECT_TRUE(best().may_vary(size)) << size;
  const std::size_t rejections = times_said(last.err, "the audit rejects");
  if (name.parent_path() == "honest") {
    EXPECT_EQ(rejections, 0);
  } else if (sizes("pinned").empty()) {
    EXPECT_GT(rejections, 0) << "the wrong config did not get as far as the audit";
  }
}

using Audit = GpuTest;

// The second warp waits so long that it never reads too early.
TEST_F(Audit, FindsARaceThatDoesNoHarmWhereComputeSanitizerIsInstalled) {
  if (!find_toolkit_program("compute-sanitizer")) GTEST_SKIP() << "compute-sanitizer is not installed";
  const std::string source =
      "__global__ void k(float* out, const float* in, int n) { __shared__ volatile float s[256];" + thread_index + R"(
    s[threadIdx.x] = in[i];
    if (v == 0) __syncthreads();
    for (int wait = 0; wait < (v == 0 ? 4 : 2); ++wait) __nanosleep(500000);
    out[i] = s[threadIdx.x ^ 32];
  })";
  EXPECT_THAT(tune(source, variants(2, "1024") + out_in_n()).err, ::testing::HasSubstr("has a race"));
  EXPECT_EQ(best().verdict, Verdict::not_tuned);
}

// Every warp reads `shared`, and thread 0 writes it again much later. Racecheck calls that a race inside a warp if
// there are only two.
TEST_F(Audit, FindsARaceBetweenOnlyTwoWarps) {
  if (!find_toolkit_program("compute-sanitizer")) GTEST_SKIP() << "compute-sanitizer is not installed";
  const std::string source = R"(__global__ void k(float* out, const float* in, int n) {
    __shared__ volatile float shared;
    __syncthreads();
    if (threadIdx.x == 0) shared = in[0];
    __syncthreads();
    const float first = shared;
    for (int wait = 0; wait < (blockDim.x == 64 ? 1 : 3); ++wait) __nanosleep(500000);
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[blockIdx.x * n + i] = first;
    if (threadIdx.x == 0) shared = 0;
  })";
  tune(source,
       "[sizes]\nn = 1024\n[launch]\ngrid = [16]\nblock = [[32], [64], [512]]\nmax_registers = 'default'\n"
       "carveout = 'default'\n[default]\nblock = [32]\n" +
           arguments({"name='out';count='16 * n'", "name='in';count='n'", "name='n';value='n'"}));
  EXPECT_TRUE(ends_with(last, 0, {"the audit rejects block=64, which has a race, by compute-sanitizer's racecheck"}));
  EXPECT_EQ(best().config.block.x, 32);
}

TEST_F(Audit, WarnsOfOffsetsThatAreRandomAndOfAnOutputThatStaysAsItWas) {
  const std::string source = "__global__ void k(float* out, const int* starts, int n) {" + thread_index +
                             "for (int j = 0; j < starts[i] - 80; ++j) out[i] = sinf(out[i]); }";
  tune(source, variants(1) + arguments({"name='out';count='n'", "name='starts';count='n'", "name='n';value='n'"}));
  EXPECT_TRUE(ends_with(last, 0,
                        {"the random integers in starts seem to serve as", "% of out, so the kernel may be skipping"}));
}

TEST_F(Audit, SeesAnotherProcessThatUsesTheGpuThroughout) {
  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  if (!nvcc) GTEST_SKIP() << "nvcc is not installed";
  const Path busy = scratch.write("busy.cu", R"(#include <ctime>
    __global__ void spin() { for (long long start = clock64(); clock64() - start < 5000000;) {} }
    int main() { for (time_t start = time(0); time(0) - start < 10;) { for (int i = 0; i < 20; ++i) spin<<<256, 256>>>(); cudaDeviceSynchronize(); } })");
  ASSERT_EQ(run_program({*nvcc, "-arch=native", busy, "-o", scratch / "busy"}).exit_status, 0);
  const Child other({scratch / "busy"});
  tune("__global__ void k(float* out, const float* in, int n) {" + thread_index + "out[i] = in[i]; }",
       variants(1) + out_in_n());
  EXPECT_TRUE(ends_with(last, 0, {"another process is using the GPU"}));
  EXPECT_TRUE(best().contended);
}

}  // namespace
}  // namespace lt::testing
