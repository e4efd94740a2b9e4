#include <random>

#include "drivers/cuda/nvcc.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tests/source/sources.hpp"
#include "tests/support/errors.hpp"
#include "tuner/source/declarations.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

Source write_project(const Scratch& root) {
  root.write("common/config.h", "#pragma once\n#include \"cycle.h\"\nconstexpr int common = 1;\n");
  root.write("common/cycle.h", "#pragma once\n#include \"config.h\"\nstruct Once {};\n");
  root.write("library/config.h", "#ifndef LIBRARY_H\n#define LIBRARY_H\nconstexpr int library = 2;\n#endif\n");
  root.write("library/math.h", "constexpr int own_math = 8;\n");
  root.write("app/config.h", "constexpr int local = 4;\n");
  root.write("app/table.inc", "1, 2, 3,\n");
  const Path main = root.write("app/main.cu", R"(
#include "../common/config.h"
#include "../app/../common/cycle.h"
#include <config.h>
#include "config.h"
#include "../library/math.h"
#if defined(NEVER) || __has_include("absent.h") || !__has_include("table.inc")
#include "absent.h"
#endif
int on_host[] = {
#include "table.inc"
};
__constant__ int table[] = {
#include "table.inc"
};
__global__ void k(Once) { static_assert(common + library + local + own_math == 15 && sizeof table == 12); })");
  return read_source(main, std::vector{root / "library"}, {});
}

TEST(Includes, FindsEachHeaderOnceHoweverItIsSpelt) {
  const Source source = write_project(Scratch());
  const auto named = [](const char* name) { return Field(&SourceFile::name, name); };
  EXPECT_THAT(source.files,
              ElementsAre(named("main.cu"), named("../common/config.h"), named("../common/cycle.h"), named("config.h"),
                          named("config.h (2)"), named("../library/math.h"), named("table.inc")));
  EXPECT_TRUE(compiles(source));
}

TEST(Includes, NvccFindsTheSameFiles) {
  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  if (!nvcc) GTEST_SKIP() << "needs nvcc";
  const CompileOutput output = compile_with_nvcc(*nvcc, {90, instantiate(write_project(Scratch()), {}, "")});
  EXPECT_TRUE(output.ok) << output.log;
}

TEST(Includes, NothingDependsOnWhereTheProjectLies) {
  const std::vector<SourceFile> here = instantiate(write_project(Scratch()), {}, "");
  const std::vector<SourceFile> there = instantiate(write_project(Scratch()), {}, "");
  ASSERT_EQ(here.size(), there.size());
  for (std::size_t i = 0; i < here.size(); ++i) EXPECT_EQ(here[i].name + here[i].text, there[i].name + there[i].text);
}

TEST(Includes, AMacroMayNameTheHeader) {
  const Scratch root;
  root.write("shared.h", "constexpr int shared = 1;\n");
  root.write("app/own.h", "constexpr int own = 2;\n");
  root.write("app/kinds/fast.h", "constexpr int kind = 4;\n");
  root.write("app/kinds/slow.h", "constexpr int kind = 8;\n");
  const Path main = root.write("app/main.cu", R"(
#define OWN "own.h"
#define QUOTE(x) #x
#define STRING(x) QUOTE(x)
#include OWN
#include SHARED
#include STRING(kinds/KIND.h)
__global__ void k() { static_assert(shared + own + kind == SUM); })");
  const Source source = read_source(main, {}, std::vector<std::string>{R"("../shared.h")", "fast", "slow"});
  EXPECT_EQ(find_mention(source, "KIND").kind, Mention::Kind::macro);
  EXPECT_TRUE(compiles(source, {{"SHARED", R"("../shared.h")"}, {"KIND", "fast"}, {"SUM", "7"}}));
  EXPECT_TRUE(compiles(source, {{"SHARED", R"("../shared.h")"}, {"KIND", "slow"}, {"SUM", "11"}}));
}

TEST(Includes, ErrorsGiveTheUsersFileAndLine) {
  const Scratch root;
  root.write("lib/step.cuh", "#include <cuda_fp16.h>\n__device__ int step() { return typo; }\n");
  const Path main = root.write("main.cu", R"(#include <iostream>
#define TILE \
  16
void host() { std::cout << R"x(
)x"; }
#include "lib/step.cuh"
__global__ void k() { int a[TILE + N] = {oops}; }
#include <absent/library.h>)");
  const std::string log = compile_device_code(read_source(main, {}, {}), {{"TILE", "8"}, {"N", "1"}}).log;
  EXPECT_THAT(log, HasSubstr("lib/step.cuh(2): error: identifier \"typo\""));
  EXPECT_THAT(log, HasSubstr("main.cu(7): error: identifier \"oops\""));
  EXPECT_THAT(log, HasSubstr("main.cu(8): catastrophic error: cannot open source file \"absent/library.h\""));
}

TEST(SourceText, MarksLineEndsAndAccentsChangeNothing) {
  const Source clean = source_of("#define A \\\n 1\n// caf \n__global__ void k(int* p) { *p = A; }\n");
  const Source untidy =
      source_of("\xef\xbb\xbf#define A \\\r\n 1\r\n// caf\xe9\r\n__global__ void k(int* p) { *p = A; }");
  EXPECT_EQ(untidy.files[0].text, clean.files[0].text);
}

TEST(SourceText, RefusesWhatIsNotTextOrIsTooLarge) {
  using namespace std::string_view_literals;
  const auto refusal = [](std::string_view bytes) { return error_of([&] { source_of(bytes); }); };
  EXPECT_THAT(refusal("\xff\xfei\0n\0"sv), HasSubstr("main.cu: this is UTF-16"));
  EXPECT_THAT(refusal("i\0n\0t\0"sv), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal("int a;\0"sv), HasSubstr("zero byte"));
  EXPECT_THAT(refusal(std::string((32U << 20) + 1, ' ')), HasSubstr("at most 32 MiB"));
}

TEST(SourceText, BracesAndQuotesInLiteralsAndCommentsAreNotCode) {
  EXPECT_TRUE(compiles(source_of(R"cu(
void host() { std::cout << R"x(" } )" )x" << '}' << '\'' << "\"}" << 1'000 << '{'; }  // still a comment \
}
#if 0
it isn't code {
#endif
/* { */ __global__ void k(int* p) { *p = 0x1'f + '{'; }
)cu"),
                       {}, "auto* kernel = k;"));
}

void expect_lines_to_survive(const std::string& text) {
  const Source source = source_of(text);
  const auto lines = [](const Source& of) { return std::ranges::count(of.files[0].text, '\n'); };
  EXPECT_EQ(lines(without_host_code(source)), lines(source));
  EXPECT_EQ(std::ranges::count(instantiate(source, std::vector<Macro>{{"A", "1"}, {"x", "2"}}, "").back().text, '\n'),
            lines(source) + 1);
  device_code_hash(source);
  find_mention(source, "A");
  find_kernels(source);
  find_tunable_macros(source);
  find_constant_variables(source);
}

const std::vector<std::string>& pieces() {
  static const std::vector<std::string> all{"{",
                                            "}",
                                            "(",
                                            ")",
                                            "[",
                                            "]",
                                            "<",
                                            ">",
                                            ";",
                                            ",",
                                            "=",
                                            ":",
                                            "::",
                                            "*",
                                            "A",
                                            "x",
                                            "A(x)",
                                            "x y",
                                            "1",
                                            "\"",
                                            "'",
                                            "\\",
                                            "\n",
                                            "/*",
                                            "*/",
                                            "//",
                                            "R\"(",
                                            "##",
                                            "\xe9",
                                            "\n#if A\n",
                                            "\n#if 0\n",
                                            "\n#elif x\n",
                                            "\n#else\n",
                                            "\n#endif\n",
                                            "\n#ifndef A\n",
                                            "\n#define A ",
                                            "\n#define x(A) ",
                                            "\n#include ",
                                            "\n#pragma unroll ",
                                            "template<",
                                            "struct x",
                                            "struct x{",
                                            "enum",
                                            "namespace",
                                            "namespace x{",
                                            "using",
                                            "typedef",
                                            "operator",
                                            "const int",
                                            "constexpr",
                                            "virtual",
                                            "extern \"C\"",
                                            "__global__ void k(",
                                            "__global__ void k(){",
                                            "__device__",
                                            "for(",
                                            "std::",
                                            "const int A=x;"};
  return all;
}

TEST(SourceText, AnyBytesKeepTheirLines) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int run = 0; run < 3000 && !HasFailure(); ++run) {
    std::string text;
    for (auto count = random() % 60; count > 0; --count) {
      text += run % 10 == 0 ? std::string(1, static_cast<char>(random() % 254 + 1))
                            : pieces()[random() % pieces().size()] + " ";
    }
    SCOPED_TRACE(text);
    expect_lines_to_survive(text);
  }
}

TEST(SourceText, DeepAndLongRunsKeepTheirLines) {
  for (const std::string& piece : pieces()) {
    std::string text;
    for (int count = 0; count < 2000; ++count) text += piece + " ";
    SCOPED_TRACE(piece);
    expect_lines_to_survive(text);
    expect_lines_to_survive("__global__ void k() {" + text + ";}");
  }
}

}  // namespace
}  // namespace lt::testing
