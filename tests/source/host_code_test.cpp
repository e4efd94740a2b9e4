#include <map>
#include <set>

#include "drivers/cuda/elf.hpp"
#include "drivers/cuda/nvcc.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tests/source/sources.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::set<std::string> machine_code_of(const std::string& cubin) {
  std::set<std::string> kernels;
  for (const ElfSection& section : read_elf(cubin).sections) {
    if (section.name.starts_with(".text.")) kernels.emplace(section.bytes);
  }
  return kernels;
}

void expect_the_code_of_nvcc(const Source& source, const std::vector<Macro>& macros = {}) {
  const CompileOutput ours = compile_device_code(source, macros);
  ASSERT_TRUE(ours.ok) << ours.log;
  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  if (!nvcc) GTEST_SKIP() << "needs nvcc";
  const CompileOutput theirs = compile_with_nvcc(*nvcc, {90, instantiate(source, macros, "")});
  if (theirs.log.find("cublas_v2.h: No such file") != std::string::npos) GTEST_SKIP() << "needs cuBLAS";
  ASSERT_TRUE(theirs.ok) << theirs.log;
  // The host's launches may instantiate more kernels.
  const std::set<std::string> kernels = machine_code_of(ours.cubin);
  EXPECT_FALSE(kernels.empty());
  EXPECT_TRUE(std::ranges::includes(machine_code_of(theirs.cubin), kernels));
}

class WholeProgram : public ::testing::TestWithParam<const char*> {};

TEST_P(WholeProgram, GivesTheMachineCodeOfNvcc) {
  expect_the_code_of_nvcc(sample_program(std::string(GetParam()) + ".cu"));
}

INSTANTIATE_TEST_SUITE_P(Styles, WholeProgram,
                         ::testing::Values("c_benchmark", "classes", "macros", "templates", "trainer"),
                         [](const auto& test) { return test.param; });

TEST(HostCode, ATutorialCompilesUnedited) {
  EXPECT_TRUE(compiles(sample_program("tutorial.cu"), {}, "auto* kernel = multiply;"));
}

TEST(HostCode, AnExtensionCompilesWithoutItsFramework) {
  EXPECT_TRUE(compiles(sample_program("extension.cu"), {}, "auto* kernel = gate<float>;"));
}

TEST(HostCode, KeepsWhatOnlyTheSpecNames) {
  const Source source = source_of(R"(
enum class Mode { fast, exact };
struct Wide { static constexpr int lanes = 4; };
using real = double;
constexpr int rows = 2 * Wide::lanes;
template <class Shape, class T, auto mode, int height> __global__ void k(T* out) { *out = height; })");
  EXPECT_TRUE(compiles(source, {}, "auto* kernel = k<Wide, real, Mode::exact, rows>;"));
}

TEST(HostCode, KeepsTheLayoutOfEveryStruct) {
  EXPECT_TRUE(compiles(source_of(R"(
#define ALIGNED(n) __attribute__((aligned(n)))
#define BITS(n) n
#define HEADER int id; int flags;
struct Log { HEADER std::ofstream file; };
#pragma pack(push, 1)
struct Packed { HEADER char kind; union { short a; char b; }; struct { char c; } inner; unsigned pad : BITS(8); };
#pragma pack(pop)
struct Padded { char used; char pad[3] ALIGNED(16); };
struct Shape { virtual ~Shape() = default; std::shared_ptr<int> owner; std::string name; int sides; };
__global__ void k(Packed, Padded, Shape*) {
  static_assert(sizeof(Packed) == 13 && sizeof(Padded) == 32 && sizeof(Shape) == 64);
})")));
}

TEST(HostCode, NamesakesOfDeviceCodeGo) {
  EXPECT_TRUE(compiles(source_of(R"(
struct Clock { Clock() { start = omp_get_wtime(); } double start; };
const Clock timer;
const int width = atoi(getenv("WIDTH"));
const int area = width * width;
int pick() { return lrand48(); }
constexpr auto picker = &pick;
struct Entry { int key; } last_entry;
using Last = Entry;
inline float rsqrtf(float x) { return 1 / sqrt(x); }
float scale(float x) { return lapack_scale(x); }
struct Image { int width; int size() const { return png_size(this); } };
template <class F> __device__ float apply(F scale) { return scale(1); }
__global__ void k(Image image, float* out) {
  int area = image.width;
  *out = rsqrtf(area) + apply([](float x) { return x; });
})")));
}

TEST(HostCode, KeepsAnUnmarkedFunctionThatAKernelCalls) {
  const Source source =
      source_of("float twice(float x) { return FACTOR * x; }\n__global__ void k(float* p) { *p = twice(*p); }");
  EXPECT_EQ(find_mention(source, "FACTOR").kind, Mention::Kind::macro);
  EXPECT_TRUE(compiles(source, {{"FACTOR", "2"}}));
}

TEST(HostCode, ASyntaxErrorInAKernelIsReportedThere) {
  const Source source = source_of("#include <vector>\n__global__ void k(int* p) {\n  p[0 = 1;\n}\nint main() {}");
  EXPECT_THAT(compile_device_code(source).log, ::testing::StartsWith("main.cu(3): error"));
}

TEST(DeviceCodeHash, ChangesOnlyWithTheDeviceCode) {
  const std::string program = R"(#include <vector>
#define SCALE(x) (2 * x)
#define REPEATS 10
constexpr int tile = 4;
const int runs = 3;
namespace a { __global__ void k(int* p) {
#pragma unroll 2
  for (int i = 0; i < tile; ++i) p[i] = SCALE(i) - -i;
#if FAST
  *p = 0;
#endif
} }
int main() { return runs * REPEATS; })";
  using Changes = std::map<std::string, std::string>;
  const auto expect = [&](bool changed, const Changes& changes) {
    for (const auto& [from, to] : changes) {
      const std::string edited = std::string(program).replace(program.find(from), from.size(), to);
      EXPECT_EQ(device_code_hash(source_of(edited)) != device_code_hash(source_of(program)), changed) << to;
    }
  };
  expect(false, {{"p[i] = ", "p [i] /* all */\r\n="},
                 {"<vector>", "<string>"},
                 {"REPEATS 10", "REPEATS 11"},
                 {"runs = 3", "runs = 4"},
                 {"return", "puts(0); return"}});
  expect(true, {{"tile = 4", "tile = 5"}, {"2 * x", "3 * x"}, {"SCALE(x)", "SCALE (x)"}, {"- -i", "--i"}});
  expect(true, {{"unroll 2", "unroll 4"}, {"#if FAST", "#if !FAST"}, {"namespace a", "namespace b"}});
  expect(true, {{"#include", "#define NDEBUG\n#include"}});
}

TEST(DeviceCodeHash, CoversDeviceCodeThatOnlyNvccCompiles) {
  const auto program = [](const std::string& real) {
    return source_of("#include <thrust/complex.h>\nusing real = " + real +
                     ";\nusing Number = thrust::complex<real>;\n__global__ void k(Number* p) { *p *= *p; }");
  };
  EXPECT_NE(device_code_hash(program("float")), device_code_hash(program("double")));
  EXPECT_EQ(find_mention(program("float"), "real").kind, Mention::Kind::fixed);
}

TEST(DeviceCodeHash, IgnoresHowTheCodeIsSpreadOverFiles) {
  const Scratch root;
  root.write("step.h", "#ifndef STEP_H\n#define STEP_H\n__device__ int step;\n#endif");
  EXPECT_EQ(device_code_hash(read_source(root.write("other.cu", "#include \"step.h\""), {}, {})),
            device_code_hash(source_of("__device__ int step;")));
}

TEST(StandIns, GiveTheMachineCodeOfNvcc) {
  std::string text = "#include <algorithm>\n#include <cfloat>\n#include <cstdint>\n#include <limits>\n";
  int count = 0;
  for (const char* expression : {"std::exp(f)",
                                 "std::exp(d)",
                                 "std::exp(i)",
                                 "sqrt(i)",
                                 "pow(f, 2)",
                                 "std::pow(d, i)",
                                 "std::pow(f, f)",
                                 "pow(f, d)",
                                 "fmax(f, 0)",
                                 "std::abs(f)",
                                 "std::abs(l)",
                                 "std::fma(f, f, 1)",
                                 "std::isnan(f)",
                                 "std::min(f, 1.f)",
                                 "std::clamp(f, 0.f, 1.f)",
                                 "std::max({i, 2, int(l)})",
                                 "std::min<int64_t>(l, 5L)",
                                 "f * INFINITY",
                                 "NAN",
                                 "d + HUGE_VAL",
                                 "std::numeric_limits<double>::quiet_NaN()",
                                 "std::numeric_limits<float>::lowest()",
                                 "std::numeric_limits<float>::denorm_min()",
                                 "std::numeric_limits<int64_t>::min()",
                                 "std::numeric_limits<uint16_t>::max()",
                                 "d * DBL_MIN + f * FLT_MIN + i * FLT_EPSILON + l * DBL_EPSILON + DBL_MAX",
                                 "d * M_PI + f * M_E + i * M_LOG2E + l * M_LOG10E",
                                 "d * M_LN2 + f * M_LN10 + i * M_PI_2 + l * M_PI_4",
                                 "d * M_1_PI + f * M_2_PI + i * M_2_SQRTPI + l * M_SQRT2 + d * d * M_SQRT1_2"}) {
    text += fmt::format("__global__ void k{}(double* out, float f, double d, int i, long l) {{ *out = {}; }}\n",
                        count++, expression);
  }
  expect_the_code_of_nvcc(source_of(text));
}

TEST(StandIns, TraitsAgreeWithTheStandardLibrary) {
  expect_the_code_of_nvcc(source_of(R"(
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
using namespace std;
enum class Small : char {};
struct Base {};
struct Derived : Base { int x; };
__global__ void k() {
  static_assert(is_same_v<decay_t<const int (&)[2]>, const int*> && is_same_v<decay_t<const Base&>, Base>);
  static_assert(is_same_v<decay_t<void>, void> && is_same_v<remove_pointer_t<int* const>, int>);
  static_assert(is_pointer_v<int* const> && !is_pointer_v<const int> && is_const_v<const int> && !is_const_v<const int*>);
  static_assert(is_signed_v<float> && is_unsigned_v<bool> && !is_signed_v<Small> && !is_unsigned_v<Base>);
  static_assert(is_same_v<underlying_type_t<Small>, char> && is_base_of_v<Base, Derived> && is_convertible_v<int, float>);
  static_assert(is_same_v<make_index_sequence<5>, index_sequence<0, 1, 2, 3, 4>> && is_same_v<uint64_t, size_t>);
  static_assert(is_integral_v<const uint8_t>  && !is_integral_v<Small>);
  static_assert(numeric_limits<int8_t>::min() == -128 && numeric_limits<bool>::max() && numeric_limits<int>::digits10 == 9);
  static_assert(offsetof(Derived, x) == 0 && UINT_MAX + 1 == 0 && INT64_MIN < 0);
})"));
}

TEST(StandIns, TheUsualHeadersDoNotBringInLibcudacxx) {
  std::string text;
  for (const char* header : {"cstdint",        "stdint.h",
                             "cstddef",        "stddef.h",
                             "cmath",          "math.h",
                             "cfloat",         "float.h",
                             "climits",        "limits.h",
                             "cstdio",         "stdio.h",
                             "cstdlib",        "cstring",
                             "cassert",        "assert.h",
                             "limits",         "type_traits",
                             "utility",        "cuda.h",
                             "cuda_runtime.h", "device_launch_parameters.h",
                             "cub/cub.cuh"}) {
    text += fmt::format("#include <{}>\n", header);
  }
  text += R"(
using namespace std;
using Timing = pair<double, double>;
__global__ void k(real* p) {
  assert(p != NULL);
  std::printf("%f", std::exp(*p) + std::numeric_limits<std::uint8_t>::max() + std::is_same_v<real, float>);
})";
  EXPECT_TRUE(compiles(source_of(text), {{"real", "float"}}, "#ifdef CCCL_VERSION\n#error libcu++ was read\n#endif"));
}

TEST(StandIns, WorkBesideEveryDeviceLibrary) {
  const CompileOutput output = compile_device_code(
      sample_program("libraries.cu"),
      {{"T", "float"}, {"BLOCK_THREADS", "128"}, {"x", "1"}, {"size", "2"}, {"width", "3"}, {"N", "4"}},
      "template <class T, int N> struct Epilogue { T x, size, width; };");
  EXPECT_TRUE(output.ok) << output.log;
  EXPECT_THAT(output.log, Not(HasSubstr("redefinition")));
}

TEST(StandIns, YieldToASourceThatBringsItsOwn) {
  EXPECT_TRUE(compiles(source_of(R"(
typedef unsigned long long uint64_t;
constexpr float FLT_MAX = 3e38f;
#define INFINITY __int_as_float(0x7f800000)
namespace std { template <class A, class B> struct is_same { static constexpr bool value = false; }; }
struct half { short bits; };
__device__ float pow(half, int) { return 0; }
__global__ void k(uint64_t* p) { atomicAdd(p, FLT_MAX + INFINITY + std::is_same<int, half>::value + pow(half(), 2) + pow(1.f, 2)); })")));
}

TEST(StandIns, NdebugTurnsAssertOff) {
  const std::string kernel = "__global__ void k(int* p) { assert(*p); }";
  EXPECT_THAT(compile_device_code(source_of(kernel)).ptx, HasSubstr("__assertfail"));
  for (const CompileOutput& output :
       {compile_device_code(source_of(kernel), {{"NDEBUG", "1"}}),
        compile_device_code(source_of("#define NDEBUG\n#include <cassert>\n" + kernel))}) {
    EXPECT_THAT(output.ptx, ::testing::AllOf(HasSubstr(".entry"), Not(HasSubstr("__assertfail"))));
  }
}

TEST(Parameters, ReachUnrollAndSpareTheHostUnderBothCompilers) {
  expect_the_code_of_nvcc(source_of(R"(
#include <vector>
struct Options { int size; };
__global__ void k(float* p, int n) {
#pragma unroll unroll
  for (int i = 0; i < n; ++i) p[i * size + threadIdx.x] += x;
}
int main() {
  std::vector<float> x(size_t{8});
  k<<<x.size(), unroll>>>(x.data(), Options().size);
})"),
                          {{"unroll", "3"}, {"size", "64"}, {"x", "2"}});
}

}  // namespace
}  // namespace lt::testing
