#include <array>

#include "drivers/system/text.hpp"
#include "tests/source/sources.hpp"
#include "tuner/source/declarations.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using enum Mention::Kind;

// The text before a kernel, and the kernel's body.
struct Case {
  std::string before;
  std::string body;

  Source source() const { return source_of(before + "\n__global__ void k(int* p, int a) {\n" + body + "\n}\n"); }
};

void expect_kind(Mention::Kind kind, const std::vector<Case>& cases) {
  for (const Case& test : cases) EXPECT_EQ(find_mention(test.source(), "N").kind, kind) << test.before << test.body;
}

TEST(Mentions, CommentsStringsAndHostCodeDoNotCount) {
  expect_kind(none, {{"// N", "printf(\"N\");"},
                     {"int main() { return N; }", ""},
                     {"#ifndef N\n#define N 1\n#endif\nint main() { return N; }", ""},
                     {"#if N\nvoid report() {}\n#endif", ""},
                     {"const int N = 4;\nstruct Options { int N; };", ""},
                     {"#define UNUSED N\n#define TWICE(N) (2 * N)", "*p = TWICE(a);"},
                     {"void host() {\n#pragma unroll N\nfor (;;) {} }", ""},
                     {"", "#if 0\n*p = N;\n#endif"}});
}

TEST(Mentions, AnUndefinedNameIsAMacro) {
  expect_kind(macro, {{"", "*p = a * N;"},
                      {"", "f(a * N); if (a & N) return;"},
                      {"", "for (int i = 0; i < a && a > N; ++i) {}"},
                      {"", "int pair[] = {a * N, a};"},
                      {"", "const N* q = static_cast<const N*>(p); N x;"},
                      {"", "*p = threadIdx.N + N;"},
                      {"", "#pragma unroll N\nfor (;;) {}"},
                      {"", "#if N > 2\n*p = 1;\n#endif"},
                      {"#ifndef N\n#define N 4\n#endif", "*p = N;"},
                      {"#if !defined(N)\n#define N 4\n#endif", "*p = N;"},
                      {"#ifdef N\n#else\n#define N 4\n#endif", "*p = N;"},
                      {"#ifndef N\nconstexpr int N = 4;\n#endif", "*p = N;"},
                      {"#ifdef N\n#define M N\n#else\n#define M 4\n#endif", "*p = M;"},
                      {"constexpr int area = N * N;", "*p = area;"},
                      {"__global__ void __launch_bounds__(N) other() {}", ""}});
}

TEST(Mentions, WhatAMacroWouldBreakIsAVariable) {
  expect_kind(variable, {{"__device__ int f(int N) { return N; }", ""},
                         {"const int N = 4;\n__device__ int f(const Item* N) { return N->x; }", ""},
                         {"template <int N = 4> __device__ int f() { return N; }", ""},
                         {"template <class A, typename N> __device__ N f();", ""},
                         {"struct Shape { int N; };", "*p = Shape().N;"},
                         {"__constant__ int N = 4;", "*p = N;"},
                         {"", "*p = threadIdx.N;"},
                         {"", "int i, N = 4;"},
                         {"", "if (a) {} Pair<int, 2>* N;"},
                         {"", "const int N = blockDim.x;"},
                         {"", "const int M = a / 2; const int N = M + 1;"},
                         {"", "for (int N = 0; N < a; ++N) {}"},
                         {"", "auto [M, N] = f();"},
                         {"", "auto f = [](Item& N) { return N; };"}});
}

TEST(Mentions, WhatCannotBeOverriddenSafelyIsStuck) {
  expect_kind(stuck, {{"__device__ int f() { constexpr int N = 2; return N; }", "constexpr int N = 4; *p = N;"},
                      {"#define N 2\n__device__ int f() { return N; }\n#undef N\n#define N 4", "*p = N;"},
                      {"#if N > 8\n#undef N\n#define N 8\n#endif", "*p = N;"},
                      {"#define N(x) x", "*p = N(1);"},
                      {"#define N", "N *p = 1;"},
                      {"enum { M, N };", "*p = N;"},
                      {"typedef float M, N;", "N x;"},
                      {"template <class T> constexpr int N = sizeof(T);", "*p = N<int>;"}});
}

TEST(Mentions, AFixedValueIsOverridden) {
  const std::string check = "static_assert(2 * N == 16);";
  for (const Case& test : std::vector<Case>{
           {"#define N 16", check},
           {"__device__ int f(int N) { return N; }\n#define N /* two\nlines */ (4 * \\\n 4)", check},
           {"#ifdef N\n#undef N\n#endif\n#define N 16", check},
           {"#if BIG\n#define N 32\n#else\n#define N 16\n#endif", check},
           {"#if BIG\nconstexpr int N = 32;\n#else\nconstexpr int N = 16;\n#endif", check},
           {"static const unsigned M = 2, N = 1 << 4, K = N;", "static_assert(M == 2 && K == 8);"},
           {"namespace a { inline constexpr auto N{16}; }", "static_assert(a::N == 8);"},
           {"template <class T> struct Shape { static constexpr int N = 16; };", "static_assert(Shape<int>::N == 8);"},
           {"enum { N = 16, M };", "static_assert(M == 9);"},
           {"template <int N> __device__ int f() { return N; }\nconst int N = 16;", check},
           {"", "const int M = 4; const int N = M * M;" + check}}) {
    EXPECT_EQ(find_mention(test.source(), "N").kind, fixed) << test.before << test.body;
    EXPECT_TRUE(compiles(test.source(), {{"N", "8"}})) << test.before << test.body;
  }
}

TEST(Mentions, AFixedTypeIsOverridden) {
  for (const char* alias : {"using real = float;", "typedef float real;", "#define real float"}) {
    const Source source = Case{alias, "static_assert(sizeof(real) == 2);"}.source();
    EXPECT_EQ(find_mention(source, "real").kind, fixed) << alias;
    EXPECT_TRUE(compiles(source, {{"real", "half"}})) << alias;
  }
}

TEST(Mentions, FalseAndZeroTurnASwitchOff) {
  for (const char* before :
       {"", "#define N", "#define N 1", "#ifndef N\n#define N\n#endif", "#if !BIG\n#define N\n#endif"}) {
    for (const char* test : {"#ifdef N", "#if defined(N) && !defined BIG", "#if BIG\n#elif defined N"}) {
      const Source source =
          Case{before, test + std::string("\nstatic_assert(ON);\n#else\nstatic_assert(!ON);\n#endif")}.source();
      for (const std::string value : {"false", "0", "true", "2"}) {
        EXPECT_TRUE(compiles(source, {{"N", value}, {"ON", value}})) << before << test << value;
      }
    }
  }
}

TEST(Mentions, ZeroIsAValueWhereTheCodeReadsIt) {
  for (const char* body :
       {"#ifdef N\n*p = N;\n#else\n#error\n#endif", "#if !defined(N) || N > 0\n#error\n#endif\n*p = 1;"}) {
    EXPECT_TRUE(compiles(Case{"", body}.source(), {{"N", "0"}})) << body;
  }
}

TEST(Mentions, FalseForNdebugKeepsAssertions) {
  for (const char* before : {"#include <cassert>", "#define NDEBUG\n#include <cassert>"}) {
    EXPECT_THAT(compile_device_code(Case{before, "assert(a);"}.source(), {{"NDEBUG", "false"}}).ptx,
                HasSubstr("__assertfail"))
        << before;
  }
}

TEST(Mentions, ANumberTakesTheTypeOfTheLiteralThatItReplaces) {
  const std::vector<std::array<std::string, 3>> cases{
      {"0.1f", "0.3", "0.3f"}, {"(-1e-3F)", "1e-05", "1e-05f"}, {"0.5f", "-2", "-2.0f"}, {"1.", "2", "2.0"},
      {"16u", "8", "8u"},      {"1ULL", "8", "8ULL"},           {"0xEF", "8", "8"},      {"0x1p-3f", "8", "8.0f"},
      {"16u", "-1", "-1"},     {"16u", "0.5", "0.5"},           {"0.1", "0.3f", "0.3f"}, {"2u * 4", "3", "3"}};
  for (const auto& [literal, value, expected] : cases) {
    const std::string check =
        fmt::format("static_assert(std::is_same_v<decltype(+N), decltype({0})> && N == {0});", expected);
    for (const std::string& before : {"#define N " + literal, "#ifndef N\n#define N " + literal + "\n#endif",
                                      "constexpr auto N = " + literal + ";"}) {
      EXPECT_TRUE(compiles(Case{before, check}.source(), {{"N", value}})) << before << value;
    }
  }
}

TEST(Mentions, AFractionDoesNotPassForAnInteger) {
  EXPECT_THAT(compile_device_code(Case{"const int N = 1;", "*p = N;"}.source(), {{"N", "0.5"}}).log,
              HasSubstr("narrowing"));
}

TEST(Mentions, PointAtTheLineToChange) {
  const Scratch root;
  root.write("config.h", "#pragma once\n  #define TILE 16\n");
  const Path main = root.write("main.cu", "#include \"config.h\"\n__global__ void k() { static_assert(TILE == 8); }");
  const Source source = read_source(main, {}, {});
  EXPECT_THAT(to_string(find_mention(source, "TILE").location), EndsWith("/config.h:2:11"));
  EXPECT_TRUE(compiles(source, {{"TILE", "8"}}, "int TILE;"));
}

std::vector<std::string> describe_kernels(const Source& source) {
  std::vector<std::string> lines;
  for (const KernelDeclaration& kernel : find_kernels(source)) {
    const auto spell_template = [](const TemplateParameter& parameter) {
      return fmt::format("{}: {}={}", parameter.name, parameter.is_type ? "type" : parameter.type,
                         parameter.default_text);
    };
    const auto spell = [](const DeclaredParameter& parameter) { return parameter.name + ": " + parameter.type; };
    lines.push_back(fmt::format("{} {}<{}>({}) {}D{}", kernel.location.line, kernel.name,
                                join(kernel.template_parameters, ", ", spell_template),
                                join(kernel.parameters, ", ", spell), kernel.dimensions,
                                kernel.reads_grid_size ? " strided" : ""));
  }
  return lines;
}

TEST(Declarations, ListsKernelsWithTheirSignatures) {
  const Source source = source_of(R"(__global__ void plain(void);
__device__ int row() { return blockIdx.y; }
__global__ void plain(void) {}
namespace a::b { template <typename T = Pair<int, 2>, unsigned int Rows = 2 * 4>
static __global__ void __launch_bounds__(256) tiled(const T * __restrict__ in, float out[], Pair<T,2> pair, int = 0) { row(); } }
template <> __global__ void a::b::tiled<int, 1>(const int*, float*, Pair<int, 2>, int) {}
extern "C" { __global__ void deep(unsigned long long n, float cells[4][8]) { n = threadIdx.z * gridDim.x; } })");
  EXPECT_THAT(describe_kernels(source),
              ElementsAre("3 plain<>() 0D",
                          "5 a::b::tiled<T: type=Pair<int, 2>, Rows: unsigned int=2 * 4>(in: const T*, out: float*, "
                          "pair: Pair<T,2>, : int) 2D",
                          "7 deep<>(n: unsigned long long, cells: float(*)[8]) 3D strided"));
}

TEST(Declarations, ListsKernelsThatMacrosWrite) {
  EXPECT_THAT(describe_kernels(sample_program("macros.cu")),
              ElementsAre("37 ops::add_kernel<>(out: float*, in: const float*, n: int) 1D strided",
                          "38 ops::scale_kernel<>(out: float*, in: const float*, n: int) 1D strided",
                          "41 ops::fill_kernel<T: type=>(out: T*, n: int) 1D strided",
                          "50 clear<>(out: float*, n: int) 1D strided"));
}

TEST(Declarations, ListsTheDefaultsThatDeviceCodeUses) {
  const Source source = source_of(R"(#ifndef MAIN_H
#define MAIN_H 1
#ifndef TILE
#define TILE (2 * 8)
#endif
#ifndef REPEATS
#define REPEATS 10
#endif
#ifndef M_PI
#define M_PI 3.14
#endif
#if !defined(REAL)
#define REAL float
#endif
#define FIXED 3
__global__ void k(REAL* p) { *p = TILE * M_PI * FIXED; }
#endif)");
  const auto spell = [](const TunableMacro& tunable) { return tunable.name + "=" + tunable.default_text; };
  EXPECT_EQ(join(find_tunable_macros(source), " ", spell), "TILE=(2 * 8) REAL=float");
}

TEST(Declarations, ListsConstantVariables) {
  const Source source = source_of(R"(
__device__ int counter;
__constant__ float filter[3][3], gain = 2;
namespace a { struct Camera { float zoom; }; static __device__ __constant__ __align__(16) Camera camera; })");
  EXPECT_THAT(find_constant_variables(source), ElementsAre("filter", "gain", "a::camera"));
}

TEST(Declarations, OfAMacroThatNamesItselfStandOnce) {
  const Source source = source_of("#define K(name) __global__ void name(int* y) {} K(name##_again)\nK(fill)\n");
  EXPECT_EQ(join(find_kernels(source), " ", &KernelDeclaration::name), "fill");
}

}  // namespace
}  // namespace lt::testing
