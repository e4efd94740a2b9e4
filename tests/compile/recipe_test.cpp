#include "tests/compile/sources.hpp"
#include "tests/support/errors.hpp"
#include "tuner/compile/route.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/baselines.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Recipes : public ::testing::Test {
 protected:
  Problem problem_of(std::string_view code, const std::string& rules) const {
    scratch.write("k.cu", code);
    const std::string rest =
        "\nkernel.source = 'k.cu'\nkernel.name = 'k'\nlaunch.threads = [64]\narguments = [{name = 'p', count = 64}]";
    return load_problem(parse_spec(rules + rest, scratch / "spec.toml"), {}, typical_device(90));
  }

  std::vector<std::string> warnings(std::string_view code, const std::string& rules = "") const {
    return read_recipe(problem_of(code, "parameters.tile = [32, 64]\nlaunch.block = ['tile']\n" + rules)).warnings;
  }

  Scratch scratch;
};

TEST_F(Recipes, RefuseADefineThatHidesAParameter) {
  const auto read = [&](const std::string& value) {
    return read_recipe(
        problem_of("__global__ void k(int* p) { *p = T; }", "parameters.T = [2, 4]\nkernel.defines.T = " + value));
  };
  EXPECT_THAT(error_of([&] { read("3"); }), AllOf(HasSubstr("spec.toml:2:"), HasSubstr("kernel.defines fixes 'T'")));
  EXPECT_THAT(read("'2 * T'").warnings, IsEmpty());
}

TEST_F(Recipes, WarnWhereTheLaunchFollowsAParameterAndTheCodeKeepsItsOwn) {
  const std::string kernel = "\n__global__ void k(int* p) { *p = TILE; }";
  for (const char* fixed : {"#define TILE 16", "constexpr int TILE = 16;", "#ifndef TILE\n#define TILE 16\n#endif"}) {
    EXPECT_THAT(warnings(fixed + kernel),
                ElementsAre(AllOf(HasSubstr("but not the code"), HasSubstr("did you mean 'TILE'?"))));
    EXPECT_THAT(warnings(fixed + kernel, "kernel.defines.TILE = 'tile'"), IsEmpty());
  }
  EXPECT_THAT(warnings("__constant__ int tile = 4;\n__global__ void k(int* p) { *p = tile; }"),
              ElementsAre(HasSubstr("k.cu:1:18 declares it")));
  EXPECT_THAT(warnings("__global__ void k(int* p) { int tile = blockDim.x; *p = tile; }"), IsEmpty());
}

TEST_F(Recipes, LeaveOutOtherKernelsThatDoNotCompile) {
  for (const std::string other :
       {"__global__ void child() {}\n__global__ void parent() {\n#pragma unroll\nfor (;;) child<<<1, 1>>>(); }",
        "extern __device__ int far();\n__global__ void other(int* p) { *p = far(); }"}) {
    const Problem problem = problem_of("__global__ void k(int* p) { *p = 12345; }\n" + other, "");
    const Config config = default_config(problem, problem.device.max_threads_per_block);
    const auto compile = [](const Job& job) { return compile_with_nvrtc(job.request); };
    const Recipe recipe = find_route(read_recipe(problem), problem, config, compile).recipe;
    EXPECT_THAT(recipe.notes, ElementsAre(HasSubstr("other kernels of k.cu")));
    EXPECT_THAT(compile(bare_job(recipe, variant_of(recipe, problem, config))).ptx, HasSubstr("12345"));
  }
}

TEST(OtherKernels, StayWhereTheKernelMightNeedThemOrBeOne) {
  for (const char* code : {"__global__ void child() {}\n__global__ void k() { child<<<1, 1>>>(); }",
                           "#define NAME k\n__global__ void NAME() {}\n__global__ void other() {}"}) {
    EXPECT_FALSE(without_other_kernels(source_of(code), "k")) << code;
  }
}

}  // namespace
}  // namespace lt::testing
