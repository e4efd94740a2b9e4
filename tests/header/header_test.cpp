#include <gmock/gmock.h>

#include <set>

#include "drivers/cuda/toolkit.hpp"
#include "tests/header/tuned_header.hpp"
#include "tuner/source/syntax/tokens.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

TEST(Header, StaysApartFromAnotherOfItsNameInAnotherFile) {
  Project project("launch.block = [[128], [256]]");
  for (const char* file : {"a", "b"}) {
    project.script.time_us = *file == 'a' ? "block_x" : "1000 - block_x";
    project.tuned({"--fresh"});
    header(project, {}, fmt::format("{}.hpp", file));
    project.write(
        fmt::format("{}.cpp", file),
        fmt::format(
            "#include \"{0}.hpp\"\nunsigned {0}(int n) {{ return tuned::scale::select({{90, \"\"}}, {{n}}).block.x; }}",
            file));
  }
  EXPECT_EQ(
      output_of({"g++", project / "a.cpp", project / "b.cpp"}, project,
                "#include <cstdio>\nunsigned a(int), b(int); int main() { std::printf(\"%u %u\", a(5000), b(5000)); }"),
      "128 256");
}

TEST(Header, DropsAWinnerThatTheSpecNoLongerListsOrThatNoGpuCouldHave) {
  Project project("parameters.tile = [1, 2, 4]\nlaunch.block = [[128], [256]]");
  project.script.time_us = "block_x / tile";
  project.tuned();
  const std::string result = read_file(project / "spec.tuned.toml");
  for (const auto& [from, to] :
       {std::pair{"warp_size = 32", "warp_size = 0"}, {"[128, 1, 1]", "[2048, 1, 1]"}, {"n = 4096", "n = 'x'"}}) {
    project.write("spec.tuned.toml", replace_all(result, from, to));
    EXPECT_TRUE(ends_with(header(project), 2, {"dropped"})) << to;
  }
  project.write("spec.tuned.toml", result);
  for (const char* rules : {"parameters.tile = [1, 2]\nlaunch.block = [[128], [256]]", "parameters.tile = [1, 2, 4]"}) {
    project.set_rules(rules);
    EXPECT_TRUE(ends_with(header(project), 2, {"now rules it out"})) << rules;
  }
}

// At the larger size tile=2 is fastest with block 256, which no audit has seen.
TEST(Header, GivesOneBuildTheCodeThatCostsLeastAndSaysWhatThatIs) {
  Project project("sizes.n = [1000, 100000]\nparameters.tile = [1, 2, 4]\nlaunch.block = [[128], [256]]");
  project.script.time_us =
      "[100, 50, 0, 90][tile - 1] + block_x / 128 if n < 5000 else ([100, 60, 0, 50][tile - 1] + (block_x != 64 * "
      "tile) * 5 - 9 * (tile == 2 and block_x == 256))";
  project.tuned();
  EXPECT_TRUE(ends_with(header(project), 0,
                        {"need different code", "tile=2", "1.20× the winner's time on Scripted GPU, n=100000"}));
  EXPECT_EQ(complaints(project, R"(
    using Build = k::build<90>;
    static_assert(k::select({90, "Scripted GPU"}, {100000}).parameters.tile == 4);
    static_assert(Build::tile == 2 && Build::cost == 1.2 && !Build::has_register_cap && Build::max_registers == 24);
    static_assert(Build::select({90, "Scripted GPU"}, {100000}).block.x == 128);
    static_assert(Build::select({100, "Newer"}, {5000}).parameters.tile == 2);
    static_assert(k::build<80>::tile == 1 && k::build<80>::select({80, ""}, {5}).match == Match::untuned);
  )"),
            "");
  std::filesystem::remove(project / "spec.trials.jsonl");
  EXPECT_TRUE(ends_with(header(project), 0, {"was not measured"}));
}

TEST(Header, DefinesMacrosOnlyOnRequestAndSurvivesThoseOfTheBuild) {
  Project project("parameters.tile = [1, 2]\nlaunch.max_registers = ['default', 32]\nkernel.options = ['-G']");
  project.script.time_us = "100 / tile";
  project.tuned();
  EXPECT_EQ(complaints(project, "static_assert(tile == 2);", {"--macros", "sm_90"}), "");
  EXPECT_EQ(complaints(project, "#ifdef tile\n#error\n#endif"), "");
  EXPECT_EQ(
      complaints_of({"g++", "-fsyntax-only", "-Dtile=7"}, project, "#include \"tuned.hpp\"\nstatic_assert(tile == 7);"),
      "");
}

TEST(Header, CompilesAfterEverydayMacrosAndLeavesThemInForce) {
  Project project("launch.where = ['all([min(i, n) < 9 for i in range(3)])']");
  project.tuned();
  std::string before = "#define real float\n#define abs(a) 7\n#define min(a, b) 7\n#define max(a, b) 7\n";
  std::string after = "static_assert(abs(1) == 7 && min(1, 2) == 7 && max(1, 2) == 7 && sizeof(real) == 4);\n";
  for (const char* name : {"T",        "N",      "M",     "K",           "size",  "BLOCK",   "count", "width",
                           "height",   "length", "index", "n",           "x",     "block",   "grid",  "Config",
                           "Device",   "value",  "rank",  "step",        "dim",   "threads", "check", "blockDimX",
                           "gridDimX", "dev",    "ctx",   "numClusters", "Flags", "kilo",    "now",   "value_type"}) {
    before += fmt::format("#define {} 7\n", name);
    after += fmt::format("static_assert({} == 7);\n", name);
  }
  // Those that its own includes define must be there too.
  after += "static_assert(INT64_MIN < 0);\n#if defined(CUDA_VERSION) && !defined(cuModuleGetGlobal)\n#error\n#endif\n";
  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  for (const Words& options : {Words{}, Words{"--embed"}}) {
    ASSERT_TRUE(ends_with(header(project, options), 0, {}));
    const std::string source = fmt::format("{}#include \"tuned.hpp\"\n{}", before, after);
    for (const char* compiler : {"g++", "clang++"}) {
      Command command{compiler, "-fsyntax-only"};
      command.insert(command.end(), strict_flags.begin(), strict_flags.end());
      EXPECT_EQ(complaints_of(command, project, source), "");
    }
    if (nvcc) {
      EXPECT_EQ(complaints_of({*nvcc, "-c", "-arch=sm_90"}, project, source, "main.cu"), "");
    }
  }
}

TEST(Header, CompilesAfterAMacroForEachNameOfTheDriversHeaderAndForKeywords) {
  const Project project;
  project.tuned();
  ASSERT_TRUE(ends_with(header(project, {"--embed"}), 0, {}));
  std::string source = "#define double float\n#define int long long\n";
  const std::string cuda_h = read_file(toolkit_include_folders().front() / "cuda.h");
  std::set<std::string_view> names;
  const std::vector<cxx::Token> tokens = cxx::lex(cuda_h);
  for (const cxx::Tokens line : cxx::split_lines(tokens)) {
    for (const cxx::Token& token : line) {
      if (line[0] != "#" && token.is_name() && !cxx::starts_with_any(token.text, "_ cu CU")) names.insert(token.text);
    }
  }
  ASSERT_GT(names.size(), 300);
  for (const std::string_view name : names) source += fmt::format("#define {} 7 7\n", name);
  source += "#include \"tuned.hpp\"\nstatic_assert(sizeof(double) == 4 && sizeof(int) == 8);";
  EXPECT_EQ(complaints_of({"g++", "-fsyntax-only"}, project, source), "");
}

// Its names are keywords, its GPU's name would end a string and a comment, and its values differ only in kind.
void tune_with_awkward_names(Project& project) {
  project.set_rules(R"(sizes.union = 3
parameters.tile = [2]
parameters.template = [1, 1.0, true, "1"]
parameters.TEMPLATE = ["a \"b\" \\"]
launch.where = ["template in [1, '1'] and union in range(n) "]
constants = [{ name = "table" }, { name = "gain", value = "1 / n" }, { name = "bias", value = 0 }]
arguments = [{ name = "stream", count = "n" }, { name = "int", value = "n + block_x" }])");
  edit(project, "kernel.cu", "__global__", "__constant__ float table[4], gain, bias;\n__global__");
  project.script.device = "G\"P'U ?\?/ µ */\n\\";
  project.tuned();
}

TEST(Header, KeepsNamesAsTextAndCompilesCleanBesideAnother) {
  Project project;
  tune_with_awkward_names(project);
  ASSERT_TRUE(ends_with(header(project, {"--embed"}), 0, {}));
  ASSERT_TRUE(ends_with(header(project, {"--namespace", "my::other"}, "other.hpp"), 0, {}));
  const std::string source = R"(#include "other.hpp"
#include "tuned.hpp"
constexpr auto config = tuned::scale::select({90, "G\"P'U ?\?/ µ */\n\\"}, {3, 4096});
static_assert(config.match == my::other::Match::exact && config.parameters.TEMPLATE == "a \"b\" \\");
static_assert(config.parameters.template_.kind == tuned::scale::Value::Kind::integer);
CUresult run(float* y) { return tuned::scale::launch(nullptr, {3, 100}, y, 100); }
CUresult set(const float* from) { return tuned::scale::constants::table.set(nullptr, from, 16); }
)";
  for (const char* compiler : {"g++", "clang++"}) {
    Command command{compiler, "-fsyntax-only"};
    command.insert(command.end(), strict_flags.begin(), strict_flags.end());
    EXPECT_EQ(complaints_of(command, project, source), "");
  }
  const std::string wrong = R"(#include "tuned.hpp"
template <class T, class = void> constexpr bool takes = false;
template <class T> constexpr bool takes<T, decltype(void(tuned::scale::launch(nullptr, {3, 1}, std::declval<T>(), 1)))> = true;
static_assert(takes<float*> && takes<void*> && takes<CUdeviceptr> && !takes<double*> && !takes<int*> && !takes<const float*> && !takes<int>);)";
  EXPECT_EQ(complaints_of({"g++", "-fsyntax-only"}, project, wrong), "");

  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  if (!nvcc) GTEST_SKIP() << "there is no nvcc";
  EXPECT_EQ(complaints_of(
                {*nvcc, "-c", "-arch=sm_90", "--Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Wconversion,-Werror"},
                project, source + R"(
template <int tile> __global__ void __maxnreg__(my::other::build<90>::max_registers) mine(float* y) { *y = tile; }
void start() {
  constexpr auto kernel = mine<my::other::build<90>::tile>;
  const auto chosen = my::other::select(my::other::current_device(), {3, 5});
  if (my::other::apply(kernel, chosen, {3, 5}) == cudaSuccess) kernel<<<chosen.grid({3, 5}), chosen.block>>>(nullptr);
})",
                "main.cu"),
            "");
}

TEST(Header, GivesFortranTheSameConstants) {
  Project project;
  tune_with_awkward_names(project);
  ASSERT_TRUE(ends_with(header(project, {"--language", "fortran"}, "tuned.f90"), 0, {}));
  EXPECT_EQ(
      output_of({"gfortran", "-std=f2008", "-Wall", "-Werror", "-J", project.path()}, project, R"(include 'tuned.f90'
program main
  use tuned_scale
  associate (e => entries(1))
    print '(6(i0,1x),a,"|",a,"|",a)', warp_size, e%block(1), e%grid(1), e%sizes%n, e%parameters%tile, defaults(1)%arch, &
      trim(e%parameters%template), trim(e%parameters%template_2), trim(e%gpu)
  end associate
end program
)",
                "main.f90"),
      "32 256 16 4096 2 0 1|a \"b\" \\|" + project.script.device + "\n");
}

TEST(Header, EmbedsEachCodeOnceAndGivesTheSameBytesAnywhere) {
  Project project("sizes.n = [1000, 2000, 100000]\nparameters.tile = [1, 2, 4]");
  project.script.time_us = "50 if tile == (2 if n < 5000 else 4) else 100";
  project.tuned();
  const ProcessOutput made = header(project, {"--embed"});
  EXPECT_EQ(made.err, "");
  const std::string text = read_file(project / "tuned.hpp");
  EXPECT_EQ(times_said(text, "// Machine code for sm_90"), 3);  // two winners and the default
  EXPECT_EQ(times_said(text, "// Machine code for sm_80"), 1);
  EXPECT_EQ(times_said(text, "// The default's PTX for sm_80"), 1);

  Project moved;
  std::filesystem::copy(project.path(), moved.path(),
                        std::filesystem::copy_options::overwrite_existing | std::filesystem::copy_options::recursive);
  moved.environment["LAUNCHTUNE_CACHE_DIR"] = moved / "cache";
  header(moved, {"--embed"});
  EXPECT_TRUE(read_file(moved / "tuned.hpp") == text);
}

TEST(Header, SaysWhenAnotherCompilerMakesOtherCodeThanWasMeasured) {
  const Project project;
  project.tuned();
  edit(project, "spec.tuned.toml", project.result().best.front().code_hash, "0");
  edit(project, "spec.tuned.toml", "nvrtc = \"" + version_text(nvrtc_version()), "nvrtc = \"11.8");
  EXPECT_TRUE(ends_with(header(project, {"--embed"}), 0, {"is not what was measured", "NVRTC 11.8"}));
}

TEST(Header, DropsStaleEntriesAndRefusesWhenNoneIsLeft) {
  const Project project("sizes.n = [1000, 2000]");
  project.tuned();
  edit(project, "kernel.cu", "2 + tile", "3 + tile");
  EXPECT_TRUE(
      ends_with(header(project), 2, {"stale", "launchtune tune " + (project / "spec.toml").string(), "--allow-stale"}));
  EXPECT_FALSE(std::filesystem::exists(project / "tuned.hpp"));
  EXPECT_TRUE(ends_with(header(project, {"--allow-stale"}), 0, {"kept as asked"}));

  project.tuned({"--size", "n=2000"});
  EXPECT_TRUE(ends_with(header(project), 0, {"n=1000 is stale"}));
  EXPECT_EQ(
      complaints(project, R"(static_assert(k::select({90, "Scripted GPU"}, {1000}).match == Match::nearest_size);)"),
      "");
  project.set_rules("sizes.n = 2000\nparameters.tile = [5]");
  EXPECT_TRUE(ends_with(header(project, {"--allow-stale"}), 2, {"other parameters"}));
}

TEST(Header, StaysFreshWhenTheTunedFileIncludesIt) {
  const Project project;
  project.write("kernel.cu", "#include \"tuned.hpp\"\n" + read_file(project / "kernel.cu") +
                                 "int main() { constexpr auto c = tuned::scale::select({90, \"\"}, {8}); "
                                 "scale<<<c.grid({8}), c.block>>>(0, 8); }");
  project.tuned();
  for (const Words& options : {Words{}, Words{"--embed"}, Words{"--macros", "sm_90"}, Words{}}) {
    EXPECT_EQ(header(project, options).err, "");
  }
  EXPECT_EQ(field(project.tuned(), "compiles.compiled"), "0");
}

TEST(Header, AsksForTheDefaultsBlockWhereItWasOnlyAGuess) {
  Project project("launch.block = 'auto'");
  project.script.fate = "'ok' if block_x == 256 else 'wrong'";
  project.tuned();
  EXPECT_TRUE(ends_with(header(project), 2, {"default.block"}));
}

TEST(Header, ListsWhatItReadAndRefusesBadArguments) {
  const Project project;
  project.write("my inner.cuh", "");
  edit(project, "kernel.cu", "#ifndef", "#include \"my inner.cuh\"\n#ifndef");
  project.tuned();
  ASSERT_TRUE(ends_with(header(project, {"--depfile", project / "d"}), 0, {}));
  EXPECT_EQ(replace_all(read_file(project / "d"), project.path().string(), ""),
            "/tuned.hpp: \\\n  /spec.tuned.toml \\\n  /spec.toml \\\n  /kernel.cu \\\n  /my\\ inner.cuh\n");
  EXPECT_TRUE(ends_with(header(project, {}, "kernel.cu"), 2, {"is an input"}));
  for (const char* name : {"a b", "a::", "class", "", "a{}"})
    EXPECT_TRUE(ends_with(header(project, {"--namespace", name}), 2, {"--namespace"}));
  EXPECT_TRUE(ends_with(header(project, {"--language", "fortran", "--embed"}), 2, {"for C++"}));
  std::filesystem::remove(project / "spec.toml");
  EXPECT_TRUE(ends_with(header(project), 2, {"spec.toml is missing"}));
}

}  // namespace
}  // namespace lt::testing
