#include <gmock/gmock.h>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/wire.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

// What the GPU would be given to run.
Candidate reference_of(std::string_view source, std::string_view rules = "") {
  const Project project(std::string(rules) + "\nsizes.n = 32");  // too small to have a ragged size
  project.write("kernel.cu", source);
  project.tuned();
  return project.reference();
}

ProcessOutput check(std::string_view source, std::string_view rules = "") {
  const Project project(rules);
  project.write("kernel.cu", source);
  return project.run("check");
}

TEST(Kernels, FindsExternCAndNamespacedOnes) {
  constexpr std::string_view source = R"(extern "C" __global__ void scale(float* y, int n) { y[n] = 1; }
namespace blas::level1 { __global__ void shift(float* y, int n) { y[n] = 2; } })";
  EXPECT_EQ(reference_of(source).symbol, "scale");
  EXPECT_EQ(reference_of(source, R"(kernel.name = "blas::level1::shift")").symbol, "_ZN4blas6level15shiftEPfi");
  EXPECT_TRUE(ends_with(check(source, R"(kernel.name = "shift")"), 2, {"did you mean 'blas::level1::shift'?"}));
}

TEST(Kernels, PicksAnOverloadByItsArgumentsOrItsSpelling) {
  constexpr std::string_view source = R"(__global__ void scale(float* y, int n) { y[n] = 1; }
__global__ void scale(double* y, int n) { y[n] = 2; }
__global__ void scale(float* y) { *y = 3; })";
  EXPECT_EQ(reference_of(source, R"(arguments = [{ name = "y", count = 1 }])").symbol, "_Z5scalePf");
  EXPECT_EQ(reference_of(source, "kernel.name = \"scale(double*, int)\"").symbol, "_Z5scalePdi");
  EXPECT_TRUE(ends_with(check(source), 2, {"more than one overload", "scale(double*, int)", "scale(float*, int)"}));
}

TEST(Kernels, TakesTypesAndNumbersAsTemplateArguments) {
  Project project(R"(kernel.name = "scale<Sum, tile>"
parameters.Sum = ["float", "double"]
parameters.tile = [1, 4])");
  constexpr std::string_view source = R"(template <class Sum, int tile> __global__ void scale(float* y, int n) {
  y[0] = Sum(y[n]) * Sum(0.1) + tile;
})";
  project.write("kernel.cu", source);
  project.script.time_us = "50 if (Sum, tile) == ('double', 4) else 100";
  EXPECT_THAT(project.tune().out, HasSubstr("scale<double, 4><<<"));
  EXPECT_THAT(project.requests("trial"), SizeIs(4));
  EXPECT_EQ(to_string(project.result().best.at(0).config.parameters), R"(Sum="double" tile=4)");
  EXPECT_TRUE(ends_with(check(source), 2, {R"(as in "scale<Sum, tile>")"}));
}

TEST(Kernels, EncodesEachKindOfValueAsTheKernelReadsIt) {
  const Arguments arguments = reference_of(R"(#include <cuda_bf16.h>
#include <cuda_fp16.h>
enum class Mode : short { plain, fancy };
__global__ void scale(half2* y, bool b, signed char c, Mode mode, half h, __nv_bfloat16 g, size_t s, double d, int3 v,
                      const float* none) { y[0].x = h; })",
                                           R"(arguments = [
  { name = "y", count = "n" }, { name = "b", value = true }, { name = "c", value = -2 }, { name = "mode", value = 1 },
  { name = "h", value = 1.5 }, { name = "g", value = 1.5 }, { name = "s", value = "2**40" }, { name = "d", value = 2 },
  { name = "v", value = ["n", "block_x", "grid_x"] }, { name = "none", value = 0 }])")
                                  .arguments;
  Words bytes;
  for (const ArgumentBytes& image : arguments.parameters) bytes.push_back(image.bytes);
  using wire::encode;
  EXPECT_THAT(bytes, ElementsAre(SizeIs(8), "\x01", "\xfe", encode(std::int16_t{1}), encode(std::uint16_t{0x3e00}),
                                 encode(std::uint16_t{0x3fc0}), encode(std::uint64_t{1} << 40), encode(2.0),
                                 encode(32, 256, 1), encode(std::uint64_t{0})));
  ASSERT_THAT(arguments.buffers, SizeIs(1));
  EXPECT_EQ(arguments.buffers[0].scalar, Scalar::float16);
  EXPECT_EQ(arguments.buffers[0].count, 64);
}

TEST(Kernels, LaysOutAStructByItsOwnOffsets) {
  constexpr std::string_view source = R"(struct Range { short low; int high; };
struct View { char tag; double* data; Range range; };
__global__ void scale(View view) { view.data[view.range.high] = view.tag; })";
  const auto with_fields = [](std::string_view fields) {
    return fmt::format(R"(arguments = [{{ name = "view", fields = [{}] }}])", fields);
  };
  const Arguments arguments = reference_of(source, with_fields(R"(
    { name = "range", fields = [{ name = "high", value = 9 }, { name = "low", value = 5 }] },
    { name = "data", count = 10 }, { name = "tag", value = 7 })"))
                                  .arguments;
  const ArgumentBytes& image = arguments.parameters.at(0);
  EXPECT_EQ(image.bytes, wire::encode(std::int64_t{7}, std::int64_t{0}, 5, 9));
  EXPECT_THAT(image.pointers, ElementsAre(FieldsAre(8, 0, 0)));
  EXPECT_EQ(arguments.buffers.at(0).name, "view.data");
  EXPECT_EQ(arguments.buffers.at(0).bytes(), 80);

  EXPECT_TRUE(ends_with(check(source, with_fields(R"({ name = "tga", value = 7 })")), 2, {"no public field 'tga'"}));
  EXPECT_TRUE(ends_with(check(source, with_fields(R"({ name = "tag", value = 7 })")), 2, {"leaves out a field"}));
}

TEST(Kernels, FillsConstantAndDeviceSymbols) {
  constexpr std::string_view source = R"(__constant__ float taps[5];
namespace state { __device__ int offset; }
__global__ void scale(float* y, int n) { y[n] = taps[n] + state::offset; })";
  const Arguments arguments =
      reference_of(source, R"(constants = [{ name = "taps" }, { name = "state::offset", value = 3 }])").arguments;
  ASSERT_THAT(arguments.constants, SizeIs(2));
  EXPECT_EQ(arguments.constants[1].symbol, "_ZN5state6offsetE");
  EXPECT_EQ(arguments.buffers.at(arguments.constants[0].buffer.value()).count, 5);
  EXPECT_EQ(arguments.buffers.at(arguments.constants[1].buffer.value()).contents, wire::encode(3));
  EXPECT_TRUE(ends_with(check(source, R"(constants = [{ name = "taps", count = 6 }])"), 2, {"24 bytes", "20 bytes"}));
}

TEST(Kernels, TunesPtxAndCubinsOverTheKnobsThatStillApply) {
  Project project;
  project.checked({"--arch", "sm_90", "--dump", project.path()});
  project.script.time_us = "50 if block_x == 128 else 100";
  for (const char* file : {"spec.ptx", "spec.cubin"}) {
    project.set_rules(fmt::format(R"(kernel.source = "{}"
launch.block = "auto"
launch.max_registers = "auto")",
                                  file));
    EXPECT_EQ(field(project.tuned(), "best.0.block"), "[128,1,1]") << file;
    EXPECT_EQ(project.reference().arguments.buffers.at(0).scalar, Scalar::float32);
  }
  EXPECT_TRUE(ends_with(project.run("check", {"--arch", "sm_80"}), 2, {"built for sm_90"}));
  project.set_rules("kernel.source = \"spec.cubin\"\nlaunch.max_registers = [32]");
  EXPECT_TRUE(ends_with(project.run("check"), 2, {"spec.toml:2:", "cannot change a cubin"}));
  project.write("spec.cubin", read_file(project / "spec.cubin").substr(0, 200));
  project.set_rules("kernel.source = \"spec.cubin\"");
  EXPECT_TRUE(ends_with(project.run("check"), 2, {"spec.cubin"}));
}

TEST(Kernels, TakesAWholeProgramThroughNvrtc) {
  const ProcessOutput finished = check(R"(#include <iostream>
#include <vector>
__global__ void scale(float* y, int n) { y[n] = 1; }
int main() {
  std::vector<float> y(8);
  scale<<<1, 32>>>(y.data(), 4);
  std::cout << y[4];
})");
  EXPECT_EQ(finished.exit_status, 0);
  EXPECT_EQ(finished.err, "");
}

TEST(Kernels, FallsBackToNvccAndSaysSo) {
  if (!find_toolkit_program("nvcc")) GTEST_SKIP() << "nvcc is not installed";
  const ProcessOutput finished = check(R"(#include <sys/time.h>
__global__ void scale(float* y, int n) { y[n] = sizeof(timeval); })");
  EXPECT_TRUE(ends_with(finished, 0, {"so the slower nvcc does", "timeval"}));
  EXPECT_THAT(finished.out, HasSubstr("scale(float*, int)"));
}

TEST(Kernels, ATunableThatTheSourceFixesIsTunedOrRefused) {
  const Project project("parameters.TILE = [1, 2, 3]");
  const std::string kernel = "\n__global__ void scale(float* y, int n) { y[n] = TILE; }";
  for (const char* fixed : {"#define TILE 16", "constexpr int TILE = 16;", "enum { TILE = 16 };"}) {
    project.write("kernel.cu", fixed + kernel);
    EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 0, {"kernel.cu:1", "fixes 'TILE'"})) << fixed;
    EXPECT_THAT(project.requests("trial"), SizeIs(3)) << fixed;
  }
  project.write("kernel.cu", "#define TILE 16\n#undef TILE\n#define TILE 8" + kernel);
  EXPECT_TRUE(ends_with(project.tune(), 2, {"kernel.cu:", "#ifndef TILE"}));
}

TEST(Kernels, LaunchBoundsStayUnderAutoAndAListedCapOverridesThem) {
  Project project("launch.block = \"auto\"\nlaunch.max_registers = \"auto\"");
  project.write("kernel.cu", R"(__global__ void __launch_bounds__(128) scale(float* y, int n) {
  float held[32];
  for (int k = 0; k < 32; ++k) held[k] = y[threadIdx.x + k * n];
  for (int turn = 0; turn < n; ++turn)
    for (int k = 0; k < 32; ++k) held[k] += held[(k + 7) % 32] * held[(k + 13) % 32];
  for (int k = 0; k < 32; ++k) y[threadIdx.x + k * n] = held[k];
})");
  EXPECT_TRUE(ends_with(project.tune(), 0, {"__launch_bounds__ stays in force"}));
  EXPECT_THAT(project.requests("trial"),
              ::testing::UnorderedElementsAre("block=32", "block=64", "block=96", "block=128"));
  EXPECT_GT(project.result().best.at(0).usage.registers, 32);

  project.set_rules("launch.block = [[128], [256]]\nlaunch.max_registers = [\"default\", 32]");
  project.tuned({"--fresh"});
  EXPECT_THAT(project.trial("block=256").measurement.detail, HasSubstr("launch bound of 128"));
  const Usage capped = project.trial("block=128 max_registers=32").usage.value();
  EXPECT_LE(capped.registers, 32);
  EXPECT_GT(capped.spill_bytes, 0);
}

}  // namespace
}  // namespace lt::testing
