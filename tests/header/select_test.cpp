#include "tests/header/tuned_header.hpp"
#include "tuner/formats/npy.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

TEST(Header, SelectsTheSameGpuThenItsArchitectureThenTheDefault) {
  Project project(
      "sizes.n = [1000, 100000]\nlaunch.block = [[64], [128], [256], [512]]\nlaunch.where = ['n >= 2 * block_x']\n"
      "launch.shared_bytes = '4 * block_x + n % 8'");
  project.script = {.time_us = "50 if block_x == (64 if n < 5000 else 512) else 100", .device = "A"};
  project.tuned();
  project.script = {.time_us = "50 if block_x == 128 else 100", .device = "B"};
  project.tuned({"--size", "n=3000"});
  EXPECT_EQ(complaints(project, R"(
    constexpr bool is(k::Config config, Match match, unsigned block) { return config.match == match && config.block.x == block; }
    static_assert(is(k::select({90, "A"}, {1000}), Match::exact, 64));
    static_assert(is(k::select({90, "A"}, {9999u}), Match::nearest_size, 64));
    static_assert(is(k::select({90, "A"}, {std::size_t{10001}}), Match::nearest_size, 512));
    static_assert(is(k::select({90, "A"}, {3000}), Match::nearest_size, 64));
    static_assert(is(k::select({90, "B"}, {3000}), Match::exact, 128));
    static_assert(is(k::select({90, "B"}, {200}), Match::same_arch, 64), "`where` rules B's own out");
    static_assert(is(k::select({90, "C"}, {2500}), Match::same_arch, 128));
    static_assert(is(k::select({80, "A"}, {1000}), Match::untuned, 256));
    static_assert(is(k::select({80, "A"}, {100}), Match::none, 0));
    static_assert(is(k::select({90, "A"}, {1LL << 60}), Match::none, 0), "no grid is that large");
    constexpr auto config = k::select({90, "A"}, {1000});
    static_assert(config.grid({1025}).x == 17 && config.grid({1025}).y == 1 && config.shared_bytes({1027}) == 259);
    static_assert(config.block.x % k::warp_size == 0 && k::select({80, ""}, {100}).grid({100}).x == 0);
  )"),
            "");
}

TEST(Header, KeepsAWinnerToItsOwnSizesUnlessItWasCleared) {
  Project project("launch.block = [[128], [256]]");
  project.script = {.time_us = "block_x", .audit = "'wrong' if stage == 'ragged' else 'ok'"};
  project.tuned();
  EXPECT_EQ(complaints(project, R"(
    static_assert(k::select({90, "Scripted GPU"}, {4096}).block.x == 128);
    static_assert(k::select({90, "Other"}, {4096}).match == Match::same_arch);
    static_assert(k::select({90, "Scripted GPU"}, {4097}).match == Match::untuned);
  )"),
            "");
}

TEST(Header, LetsOnlyTheClearedSizesVary) {
  Project project("sizes.columns = 100\nlaunch.block = [[128], [256]]");
  project.script = {.time_us = "block_x", .audit = "'wrong' if stage == 'ragged' and 'columns=129' in check else 'ok'"};
  project.tuned();
  EXPECT_EQ(complaints(project, R"(
    static_assert(k::select({90, "Scripted GPU"}, {100, 777}).block.x == 128);
    static_assert(k::select({90, "Scripted GPU"}, {129, 4096}).block.x == 256);
    static_assert(!k::entries[0].other_sizes && !k::entries[0].free_sizes[0] && k::entries[0].free_sizes[1]);
  )"),
            "");
}

TEST(Header, ServesOnlyTheSizesThatAreCompiledIn) {
  const Project project("sizes.taps = 3\nkernel.defines = { tile = 'taps' }");
  project.tuned();
  EXPECT_EQ(complaints(project, R"(
    static_assert(k::select({90, "Scripted GPU"}, {3, 5000}).match == Match::nearest_size);
    static_assert(k::select({90, "Scripted GPU"}, {5, 4096}).match == Match::none);
    static_assert(k::build<90>::tile == 3);
  )"),
            "");
}

TEST(Header, KeepsToBlocksAndListsThatAreWrittenInTermsOfSizes) {
  Project project("sizes.n = 128\nlaunch.block = ['n']\nparameters.tile = '[t for t in [1, 2, 4] if n % t == 0]'");
  project.script.time_us = "100 / tile";
  project.tuned();
  EXPECT_EQ(complaints(project, R"(
    static_assert(k::select({90, "Scripted GPU"}, {128}).parameters.tile == 4);
    constexpr auto other = k::select({90, "Scripted GPU"}, {200});
    static_assert(other.match == Match::untuned && other.block.x == 200 && other.parameters.tile == 1);
    static_assert(k::select({90, "Scripted GPU"}, {2000}).match == Match::none);
  )"),
            "");
}

TEST(Header, RequiresTheFiguresOfAGpuThatARuleUses) {
  const Project project(R"(launch.threads = ["4 * sm_count * block_x"]
arguments = [{ name = "y", count = "grid_x" }, { name = "n", value = "block_x // 2" }])");
  project.tuned();
  EXPECT_EQ(complaints(project, R"(
    constexpr auto config = k::select({80, "A100", 108}, {7});
    static_assert(config.grid({7}).x == 432 && config.counts({7}).y == 432 && config.values({7}).n == 128);
  )"),
            "");
  EXPECT_THAT(complaints(project, R"(auto config = k::select({80, "A100"}, {7});)"), HasSubstr("g++ failed"));
}

TEST(Header, RulesOutSizesAtWhichAValueOrACompiledInFigureWouldBeWrong) {
  Project project(R"toml(kernel.defines = { tile = "sm_count" }
constants = [{ name = "square", value = "n * n" }]
arguments = [{ name = "y", count = "n" }, { name = "n", value = "65536 // (n // block_x)" }])toml");
  edit(project, "kernel.cu", "__global__", "__constant__ int square;\n__global__");
  project.tuned();
  EXPECT_EQ(complaints(project, R"(
    static_assert(k::select({90, "Scripted GPU", 132}, {46340}).match == Match::nearest_size);
    static_assert(k::select({90, "Scripted GPU", 132}, {46341}).match == Match::none);
    static_assert(k::select({90, "Scripted GPU", 132}, {100}).match == Match::none);
    static_assert(k::select({90, "Scripted GPU", 66}, {4096}).match == Match::none);
  )"),
            "");
}

TEST(Header, TakesLengthsFromWhatWasMeasuredAndNeedsNoData) {
  Project project(R"toml(launch.threads = ["len(y)"]
arguments = [{ name = "y", file = "y.npy" }, { name = "n", value = "len(y)" }])toml");
  project.write("y.npy", to_npy({Scalar::float32, {1000}, std::string(4000, '\0')}));
  project.tuned();
  std::filesystem::remove(project / "y.npy");
  EXPECT_EQ(complaints(project, R"(
    static_assert(k::select({90, "Scripted GPU"}, {4096, 1000}).match == Match::exact);
    static_assert(k::select({90, "Scripted GPU"}, {4096, 1025}).match == Match::untuned);
    static_assert(k::entries[0].config.grid({4096, 1025}).x == 5);
  )"),
            "");
}

TEST(Header, LetsABuildWithACapLaunchAsTheDefaultDoes) {
  Project project("launch.max_registers = ['default', 32]\nkernel.name = 'heavy'");
  project.write("kernel.cu",
                "__global__ void heavy(float* y, int n) { float a[40]; for (int i = 0; i < 40; ++i) a[i] = y[i * n];"
                "__syncthreads(); for (int i = 0; i < 40; ++i) y[i] = a[39 - i]; }");
  project.script = {.time_us = "50 if max_registers == 32 else 100", .audit = "'wrong' if stage == 'ragged' else 'ok'"};
  project.tuned();
  EXPECT_EQ(
      complaints(
          project,
          R"(static_assert(k::build<90>::has_register_cap && k::build<90>::select({90, ""}, {77}).match == Match::untuned);)",
          {"--namespace", "tuned::scale"}),
      "");
}

}  // namespace
}  // namespace lt::testing
