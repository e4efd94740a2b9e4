#include <gmock/gmock.h>

#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

ProcessOutput check_source(const std::string& source, const std::string& rules = "", const Words& options = {}) {
  const Project project(rules);
  project.write("kernel.cu", source);
  return project.run("check", options);
}

::testing::AssertionResult is_quiet(const ProcessOutput& finished) {
  if (finished.exit_status == 0 && times_said(finished.err, "warning") == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << finished.err;
}

std::string scale_with(const std::string& body) { return "__global__ void scale(float* y, int n) { " + body + " }\n"; }

ProcessOutput check_view(const std::string& members) {
  return check_source(
      "struct View { float* p; " + members + " };\n__global__ void scale(View v) { v.p[0] = v.n; }",
      R"(arguments = [{ name = "v", fields = [{ name = "p", count = "n" }, { name = "n", value = 1 }] }])");
}

TEST(Pitfalls, RefusesAMissingFieldThatLooksLikePadding) {
  for (const char* members : {"int n; int stride;", "char stride; int n;", "int n, stride; View(int) {}"}) {
    EXPECT_TRUE(ends_with(check_view(members), 2, {"spec.toml:1:", "leaves out a field of View; add 'stride'"}));
  }
}

TEST(Pitfalls, AsksForNoMemberThatTakesNoValue) {
  for (const char* members : {"int n;", "int n; static const int rank = 1;", "union { int n; float f; };",
                              "int n;\n#ifdef ABSENT\nint stride;\n#endif\n", "int n; struct Tag {}; Tag tag;"}) {
    EXPECT_TRUE(is_quiet(check_view(members))) << members;
  }
}

TEST(Pitfalls, AnEmptyStructNeedsOnlyItsName) {
  const std::string source = "struct Twice {};\n__global__ void scale(float* y, Twice f) { y[0] *= 2; }";
  const auto with = [](const std::string& keys) {
    return R"(arguments = [{ name = "y", count = "n" }, { name = "f")" + keys + " }]";
  };
  EXPECT_TRUE(is_quiet(check_source(source, with(""))));
  EXPECT_TRUE(is_quiet(check_source(source, with(", fields = []"))));
  EXPECT_TRUE(ends_with(check_source(source, with(", count = 1")), 2, {"give only its name"}));
}

TEST(Pitfalls, WarnsOfArgumentsInAnotherOrder) {
  const std::string rules = R"(arguments = [{ name = "x", count = "n" }, { name = "y", count = "n" }])";
  EXPECT_TRUE(ends_with(check_source("__global__ void scale(float* y, float* x) { *y = *x; }", rules), 0,
                        {"spec.toml:1:", "'x' is argument 1 here, but parameter 2 of scale"}));
  EXPECT_TRUE(is_quiet(check_source("__global__ void scale(float* a, float* b) { *a = *b; }", rules)));
}

TEST(Pitfalls, WarnsOfAConstantThatHoldsOnlyZeros) {
  const std::string reader = scale_with("y[0] = taps[n];");
  EXPECT_TRUE(ends_with(check_source("__constant__ float taps[9];" + reader), 0, {"reads 'taps'", "[[constants]]"}));
  EXPECT_TRUE(is_quiet(check_source("__constant__ float taps[9];" + reader, R"(constants = [{ name = "taps" }])")));
  EXPECT_TRUE(is_quiet(check_source("__constant__ float taps[9] = {1, 2};" + reader)));
  EXPECT_TRUE(is_quiet(check_source("__constant__ float taps[9]; __global__ void other(float* y) { *y = *taps; }" +
                                    scale_with("y[0] = n;"))));
}

TEST(Pitfalls, WarnsOfAnOutputThatIsNeverCompared) {
  const std::string variable = "__device__ float totals[4] = {1, 2};";
  for (const char* body : {"atomicAdd(totals, y[0]);", "totals[n] = y[0];"}) {
    EXPECT_TRUE(ends_with(check_source(variable + scale_with(body)), 0, {"can write 'totals'", "[[constants]]"}));
  }
  EXPECT_TRUE(
      is_quiet(check_source(variable + scale_with("totals[n] = y[0];"), R"(constants = [{ name = "totals" }])")));
  EXPECT_TRUE(is_quiet(check_source(variable + scale_with(R"(y[0] = totals[n]; printf("done");)"))));
}

TEST(Pitfalls, RefusesAnArchitectureThatDoesNotRun) {
  const auto run = [](const std::string& built, const std::string& target) {
    return Project("kernel.options = ['-arch=" + built + "']").run("check", {"--arch", target});
  };
  EXPECT_TRUE(ends_with(run("sm_80", "sm_90"), 2, {"spec.toml:", "-arch=sm_80", "does not run on sm_90"}));
  EXPECT_TRUE(ends_with(run("compute_90", "sm_90"), 2, {"spec.toml:", "no machine code"}));
  EXPECT_TRUE(is_quiet(run("sm_80", "sm_86")));
}

TEST(Pitfalls, TakesTheSpecificTargetWhereAnInstructionNeedsIt) {
  const std::string source = scale_with(R"(asm volatile("wgmma.fence.sync.aligned;"); y[0] = n;)");
  EXPECT_TRUE(ends_with(check_source(source, "", {"--arch", "sm_90"}), 0, {"-arch=sm_90a"}));
  EXPECT_TRUE(ends_with(check_source(source, "", {"--arch", "sm_80"}), 2, {"wgmma"}));
}

TEST(Pitfalls, RefusesKeysThatCannotMeanWhatTheySay) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"(arguments = [{ name = "y", expected = "y.npy", compare = "none" }])", "'expected' does not go with"},
      {R"(kernel.name = "")", "'kernel.name' is empty"},
      {"launch.block = [128, 256]", "[[128], [256]]"}};
  for (const auto& [rules, phrase] : cases) {
    EXPECT_TRUE(ends_with(Project(rules).run("check"), 2, {"spec.toml:1:", phrase}));
  }
  EXPECT_TRUE(is_quiet(Project("launch.block = [32, 8]\nlaunch.threads = ['n', 1]").run("check")));
}

TEST(Pitfalls, TakesPtxWithAByteOrderMark) {
  const Project project;
  project.checked({"--dump", project / "dump"});
  project.write("marked.ptx", "\xef\xbb\xbf" + read_file(project / "dump/spec.ptx"));
  project.set_rules(R"(kernel.source = "marked.ptx")");
  EXPECT_TRUE(is_quiet(project.run("check")));
}

TEST(Pitfalls, InitFoldsTheExtremesOfBlocks) {
  for (const std::string extreme : {"min", "max"}) {
    const Project project;
    project.write("fold.cu", R"(__global__ void fold(const float* in, float* out, int n) {
  __shared__ float s[1024];
  const int t = threadIdx.x;
  s[t] = in[(blockIdx.x * blockDim.x + t) % n];
  for (int k = blockDim.x / 2; __syncthreads(), k > 0; k /= 2)
    if (t < k) s[t] = f)" + extreme +
                                 R"(f(s[t], s[t + k]);
  if (t == 0) out[blockIdx.x] = s[0];
})");
    ASSERT_EQ(launchtune({"init", project / "fold.cu", "-o", project / "fold.toml"}).exit_status, 0);
    EXPECT_THAT(read_file(project / "fold.toml"), HasSubstr("compare = \"" + extreme + '"'));
    EXPECT_TRUE(is_quiet(launchtune({"check", project / "fold.toml"})));
  }
}

}  // namespace
}  // namespace lt::testing
