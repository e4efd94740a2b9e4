#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

constexpr std::string_view all_automatic = R"(launch.block = "auto"
launch.max_registers = "auto"
launch.carveout = "auto")";

// Enough live values that the compiler's own count of registers has occupancy steps on both sides.
constexpr std::string_view hungry_kernel = R"(__global__ void scale(float* y, int n) {
  float held[40];
  for (int k = 0; k < 40; ++k) held[k] = y[threadIdx.x + k * n];
  for (int turn = 0; turn < n; ++turn)
    for (int k = 0; k < 40; ++k) held[k] += held[(k + 7) % 40] * held[(k + 13) % 40];
  for (int k = 0; k < 40; ++k) y[threadIdx.x + k * n] = held[k];
})";

std::int64_t jobs_of(const Document& json) {
  return json.at("compiles").at("compiled").integer() + json.at("compiles").at("cached").integer();
}

TEST(Tune, ReportsTheWinnerBesideBothBaselines) {
  Project project(R"(launch.block = "auto")");
  project.script.time_us = "64 + abs(block_x - 192)";
  const Document json = project.tuned();
  const Document& best = json.at("best").items().front();
  const Document expected = parse_toml(R"(
    device = { name = "Scripted GPU", arch = "sm_90", sm_count = 132, warp_size = 32 }
    sizes = { n = 4096 }
    block = [192, 1, 1]
    grid = [22, 1, 1]
    shared_bytes = 0
    parameters = {}
    time_us = 64.0
    spread_us = 0.0
    default_us = 128.0
    occupancy_api_us = 896.0
    verdict = "faster"
    audited = true
    other_sizes = true
    l2 = "cold"
    measured = "gpu"
    metrics = { achieved_occupancy = 12.0 }
    default_metrics = { achieved_occupancy = 16.0 }
    occupancy_api_metrics = { achieved_occupancy = 64.0 })",
                                       "expected");
  for (const Document& part : expected.entries()) EXPECT_EQ(field(best, part.key()), to_json(part)) << part.key();
  for (const char* key : {"max_registers", "carveout", "cache", "cluster"}) EXPECT_EQ(field(best, key), "(absent)");
  EXPECT_EQ(field(best, "default.block") + field(best, "occupancy_api.block"), "[256,1,1][1024,1,1]");
  EXPECT_EQ(field(best, "versions.driver"), R"("99.9")");
  EXPECT_THAT(field(best, "resources"), HasSubstr(R"("occupancy":93.75,"limiter":"warps")"));
  EXPECT_EQ(best.at("code_hash").text(), project.trial("block=192").code_hash);
  EXPECT_EQ(field(json, "trials"),
            R"({"ok":32,"skipped":0,"compile_failed":0,"launch_failed":0,"wrong":0,"crashed":0,"timed_out":0})");

  const Document file = parse_toml(read_file(project / "spec.tuned.toml"), "result");
  EXPECT_EQ(field(file, "best"), field(json, "best"));
  EXPECT_THAT(to_json(file), HasSubstr(R"({"format":2,"kernel":"scale","spec":"spec.toml",)"
                                       R"("journal":"spec.trials.jsonl","size_names":["n"],)"));
}

TEST(Tune, SummaryGivesTheGainsAndALaunchToPaste) {
  Project project(R"(launch.block = [[128], [256], [1024]]
launch.carveout = ["default", 50]
parameters.tile = [1, 2])");
  project.script.time_us = "50 if (block_x, tile, carveout) == (128, 2, 50) else 200 if block_x == 1024 else 100";
  const ProcessOutput finished = project.tune();
  EXPECT_TRUE(ends_with(finished, 0, {"tuning: scale on Scripted GPU, n=4096", R"(measure.l2 = "warm")"}));
  for (const char* line : {"2.00× faster than the default, and 4.00× faster than the occupancy API's pick.",
                           "12 configs, 12 correct; the whole space was tried.", "#define tile 2\n",
                           "cudaFuncSetAttribute(scale, cudaFuncAttributePreferredSharedMemoryCarveout, 50);",
                           "scale<<<(n + 127) / 128, 128>>>(y, n);", "spec.tuned.toml"}) {
    EXPECT_THAT(finished.out, HasSubstr(line));
  }
}

TEST(Tune, KeepsTheDefaultOverAGainThatNoiseCouldExplain) {
  Project project("launch.block = [[128], [256]]");
  project.script.time_us = "99.5 if block_x == 128 else 100";
  EXPECT_THAT(project.tune().out, HasSubstr("Keep the default: a tie"));
  const Best best = project.result().best.at(0);
  EXPECT_EQ(best.config.block, Dim3{256});
  EXPECT_EQ(best.verdict, Verdict::tie);
}

TEST(Tune, PrefersFewestKnobsAmongEqualWinners) {
  Project project(all_automatic);
  project.script.time_us = "(50 if block_x == 96 else 100) - (0 if carveout == 'default' else 0.2)";
  project.tuned();
  EXPECT_EQ(to_string(project.result().best.at(0).config), "block=96");
}

TEST(Tune, TheFinalRoundOverrulesALuckyTrial) {
  Project project("launch.block = [[64], [128], [256]]");
  project.script.time_us = "100 if block_x == 256 else 50 if block_x == 128 else 48 if stage == 'trial' else 70";
  const Document json = project.tuned();
  EXPECT_EQ(field(json, "best.0.block"), "[128,1,1]");
  EXPECT_EQ(field(json, "trials.ok"), "3");
}

TEST(Tune, TimesTheOccupancyApisPickButLetsOnlyListedBlocksWin) {
  Project project("launch.block = [[128], [256]]");
  project.script.time_us = "25 if block_x == 1024 else 50 if block_x == 128 else 100";
  EXPECT_THAT(project.tune().out, HasSubstr("2.00× slower than the occupancy API's pick"));
  EXPECT_EQ(project.result().best.at(0).config.block, Dim3{128});
  EXPECT_THAT(project.requests("baseline"), ElementsAre("block=1024"));
}

TEST(Tune, FindsACapAndACarveoutThatNobodyListed) {
  Project project(all_automatic);
  project.write("kernel.cu", hungry_kernel);
  const std::int64_t own = project.checked().at("default").at("resources").at("registers").integer();
  project.script.time_us = fmt::format(
      "100 + abs(block_x - 128) / 8 - (20 if max_registers != 'default' and max_registers < {} else 0)"
      " - (30 if carveout == 100 else 0)",
      own);
  project.tuned();
  const Best best = project.result().best.at(0);
  EXPECT_EQ(best.config.block, Dim3{128});
  EXPECT_EQ(best.config.carveout, 100);
  EXPECT_LT(best.config.max_registers.value(), own);
  EXPECT_LE(best.usage.registers, best.config.max_registers);

  const Journal journal = project.journal();
  EXPECT_TRUE(std::ranges::any_of(journal.back().entries,
                                  [&](const Entry& entry) { return entry.trial.config.max_registers > own; }));
}

TEST(Tune, TriesOnlyPowersOfTwoOnAKernelWithABarrier) {
  const Project project(R"(launch.block = "auto")");
  project.write("kernel.cu", "__global__ void scale(float* y, int n) { y[threadIdx.x] = n; __syncthreads(); ++*y; }");
  project.tuned();
  EXPECT_THAT(project.requests("trial"),
              UnorderedElementsAre("block=32", "block=64", "block=128", "block=256", "block=512", "block=1024"));
}

TEST(Tune, BlocksAndCarveoutsCostNoCompile) {
  const Document many = Project("launch.block = \"auto\"\nlaunch.carveout = [0, 50, 100]").tuned();
  EXPECT_EQ(field(many, "trials.ok"), "97");  // with the default, which has no carve-out
  EXPECT_EQ(jobs_of(many), jobs_of(Project().tuned()));
  EXPECT_EQ(jobs_of(Project("parameters.tile = [1, 2, 3]").tuned()), jobs_of(many) + 2);
}

TEST(Tune, MeasuresEqualCodeOnce) {
  const Project project("parameters.tile = [1, 2, 3, 4]");
  project.write("kernel.cu", "__global__ void scale(float* y, int n) { y[n] = tile % 2; }");
  EXPECT_EQ(field(project.tuned(), "trials.ok"), "4");
  EXPECT_THAT(project.requests("trial"), SizeIs(2));
  EXPECT_TRUE(project.trial("block=256 tile=3").duplicate);
}

TEST(Tune, CompilesAgainOnlyWhenAnIncludeChanges) {
  Project project("parameters.tile = [1, 2]");
  project.environment["LAUNCHTUNE_CACHE_DIR"] = project / "cache";
  project.write("kernel.cu",
                "#include \"parts/outer.cuh\"\n__global__ void scale(float* y, int n) { y[n] = tile * k; }");
  project.write("parts/outer.cuh", "#include \"inner.cuh\"\n");
  project.write("parts/inner.cuh", "constexpr int k = 3;\n");
  const Document first = project.tuned();
  EXPECT_EQ(field(first, "compiles.cached"), "0");
  EXPECT_EQ(field(project.tuned({"--fresh"}), "compiles.compiled"), "0");

  project.write("parts/inner.cuh", "constexpr int k = 5;\n");
  const Document changed = project.tuned();
  EXPECT_EQ(field(changed, "compiles.compiled"), "2");
  EXPECT_THAT(project.requests("trial"), SizeIs(2));
  EXPECT_NE(field(changed, "best.0.code_hash"), field(first, "best.0.code_hash"));
  EXPECT_NE(field(changed, "best.0.fingerprint"), field(first, "best.0.fingerprint"));
}

TEST(Tune, EveryStrategySpendsItsBudgetExactly) {
  for (const std::string_view rules : {all_automatic, std::string_view(R"(launch.block = "auto")")}) {
    Project project(rules);
    project.script.time_us = "64 + abs(block_x - 192)";
    for (const char* strategy : {"auto", "exhaustive", "random", "nlopt", "bayes"}) {
      for (const char* budget : {"1", "17"}) {
        const Document json = project.tuned({"--fresh", "--strategy", strategy, "--budget", budget});
        EXPECT_EQ(field(json, "trials.ok"), budget) << strategy << " with " << rules;
      }
    }
  }
}

TEST(Tune, ASeedRepeatsItsSearch) {
  const Project project(R"(launch.block = "auto")");
  const auto tried = [&](const char* seed) {
    project.tuned({"--fresh", "--strategy", "random", "--budget", "10", "--seed", seed});
    return project.requests("trial");
  };
  const Words first = tried("1");
  EXPECT_EQ(tried("1"), first);
  EXPECT_NE(tried("2"), first);
}

TEST(Tune, ATimeLimitEndsTheSearchButNotTheVerdict) {
  Project project(R"(launch.block = "auto")");
  project.script.fate = "'slow' if stage == 'trial' else 'ok'";
  EXPECT_THAT(project.tune({"--time-limit", "0.5"}).out, HasSubstr("of the space of 32 configs was tried"));
  EXPECT_LE(project.requests("trial").size(), 6);  // each takes at least 0.1 s
  EXPECT_THAT(project.requests("final"), Contains("block=256"));
  EXPECT_THAT(project.result().best, SizeIs(1));
}

TEST(Tune, GivesEachSizeItsOwnWinner) {
  Project project("sizes.n = [1024, 8192]\nlaunch.block = [[64], [256], [512]]");
  project.script.time_us = "10 + abs(block_x - n / 16)";
  const Document json = project.tuned();
  EXPECT_EQ(field(json, "best.0.block"), "[64,1,1]");
  EXPECT_EQ(field(json, "best.1.block"), "[512,1,1]");
  EXPECT_EQ(field(json, "trials.ok"), "6");

  EXPECT_EQ(field(project.tuned({"--size", "n=2**12"}), "best.0.sizes"), R"({"n":4096})");
  EXPECT_THAT(project.result().best, SizeIs(3));
  EXPECT_TRUE(ends_with(project.tune({"--size", "m=1"}), 2, {"has no size 'm'"}));
}

TEST(Tune, ClearsAWinnerForOtherSizesOnlyIfItHoldsAtARaggedOne) {
  Project project("launch.block = [[128], [256]]");
  project.script = {.time_us = "block_x", .audit = "'wrong' if stage == 'ragged' else 'ok'"};
  EXPECT_THAT(project.tune().out, HasSubstr("scale<<<32, 128>>>"));
  EXPECT_THAT(project.audits(), ::testing::Contains("ragged block=128 at n=4093"));
  EXPECT_FALSE(project.result().best.at(0).other_sizes);

  EXPECT_EQ(field(Project(R"(kernel.defines = { tile = "n" })").tuned(), "best.0.other_sizes"), "false");
}

TEST(Tune, ReadsCountersOfThoseAskedFor) {
  Project project("launch.block = [[64], [128], [256]]\nmeasure.metrics = [\"l1tex__t_sector_hit_rate.pct\"]");
  project.script.time_us = "block_x";
  EXPECT_THAT(field(project.tuned(), "best.0.metrics"), HasSubstr(R"("l1tex__t_sector_hit_rate.pct":7.0)"));
  EXPECT_THAT(project.requests("counters"), ElementsAre("block=64", "block=256", "block=1024"));
  project.tuned({"--metrics", "all"});
  EXPECT_THAT(project.requests("counters"), SizeIs(4));
  EXPECT_EQ(field(project.tuned({"--metrics", "none", "--fresh"}), "best.0.metrics"), "(absent)");
  EXPECT_THAT(project.requests("counters"), IsEmpty());
}

TEST(Tune, PrintsTheGridThatAClusterWidened) {
  EXPECT_THAT(Project("launch.cluster = [2, 2]").tune().out, HasSubstr("dim3(16, 2)"));
}

}  // namespace
}  // namespace lt::testing
