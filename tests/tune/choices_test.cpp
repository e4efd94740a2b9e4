// The rules that decide what is tried, what it is set against, and what wins.
#include <gmock/gmock.h>

#include "tests/support/errors.hpp"
#include "tests/support/project.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/space/baselines.hpp"
#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/tune/final_round.hpp"

namespace lt::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Optional;
using ::testing::SizeIs;

constexpr const char* automatic = "launch.block = \"auto\"\n";

Problem problem_with(const std::string& rules) {
  const Spec spec = parse_spec(spec_with(rules), "spec.toml");
  return load_problem(spec, expand_sizes(spec, {}).front(), typical_device(90));
}

Problem of_rank(std::size_t rank) {
  return problem_with(fmt::format("{}launch.threads = [{}]", automatic, join(Words(rank, "\"n\""), ", ")));
}

std::string default_of(const std::string& rules) { return to_string(make_default_config(problem_with(rules), 1024)); }

std::string pick_of(const Problem& problem, const Resources& resources) {
  const ConfigSpace configs(problem, automatic_blocks(problem, 1024, false));
  const std::optional<Config> pick =
      occupancy_api_config(problem, configs, make_default_config(problem, 1024), resources);
  return pick ? to_string(*pick) : "none";
}

TEST(AutomaticBlocks, AreWholeWarpsWithinTheKernelsLimit) {
  EXPECT_THAT(automatic_blocks(of_rank(1), 1024, false), SizeIs(32));
  EXPECT_THAT(automatic_blocks(of_rank(1), 100, false), ElementsAre(Dim3{32}, Dim3{64}, Dim3{96}));
  EXPECT_THAT(automatic_blocks(of_rank(1), 200, true), ElementsAre(Dim3{32}, Dim3{64}, Dim3{128}));
  EXPECT_THAT(automatic_blocks(of_rank(1), 16, false), ElementsAre(Dim3{16}));
  Problem wide = of_rank(1);
  wide.device.warp_size = 64;
  EXPECT_THAT(automatic_blocks(wide, 200, false), ElementsAre(Dim3{64}, Dim3{128}, Dim3{192}));
}

TEST(AutomaticBlocks, HaveAsManyDimensionsAsTheGridAndAllLaunch) {
  EXPECT_THAT(automatic_blocks(of_rank(2), 1024, false), Contains(Dim3{32, 8}));
  EXPECT_THAT(automatic_blocks(of_rank(3), 1024, false), Contains(Dim3{32, 4, 2}));
  for (const std::size_t rank : {2U, 3U}) {
    for (const Dim3& block : automatic_blocks(of_rank(rank), 1024, false)) {
      EXPECT_EQ(block_error(typical_device(90), block), std::nullopt);
      EXPECT_TRUE(block.volume() % 32 == 0 && (rank == 3 || block.z == 1)) << to_string(block);
    }
  }
}

TEST(DefaultConfig, GuessesTheUsualBlockOrTheNearestThatIsAllowed) {
  EXPECT_EQ(make_default_config(of_rank(1), 1024).block, Dim3{256});
  EXPECT_EQ(make_default_config(of_rank(2), 1024).block, (Dim3{16, 16}));
  EXPECT_EQ(make_default_config(of_rank(3), 1024).block, (Dim3{8, 8, 4}));
  EXPECT_EQ(make_default_config(of_rank(1), 128).block, Dim3{128});
  EXPECT_EQ(default_of("launch.block = [[32], [192], [1024]]"), "block=192");
  EXPECT_EQ(default_of(std::string(automatic) + R"(launch.where = ["block_x >= 512"])"), "block=512");
}

TEST(DefaultConfig, TakesWhatIsGivenAndThenTheFirstValuesThatMeetWhere) {
  const std::string lists = "parameters.a = [1, 2, 4]\nparameters.b = [8, 4, 2]\nlaunch.where = [\"a * b == 8\"]\n";
  EXPECT_EQ(default_of(lists), "block=256 a=1 b=8");
  EXPECT_EQ(default_of(lists + "default.b = 2"), "block=256 a=4 b=2");
  EXPECT_EQ(default_of("default.block = [100]\ndefault.carveout = 25"), "block=100 carveout=25");
  EXPECT_EQ(default_of("launch.max_registers = [32, 64]"), "block=256");
  EXPECT_EQ(default_of("parameters.T = [\"int\", \"float\"]\ndefault.T = \"float\""), "block=256 T=\"float\"");
  EXPECT_EQ(default_of("parameters.w = [64, 128]\nlaunch.block = [\"w\"]\ndefault.block = [128]"), "block=128 w=128");
  EXPECT_THAT(error_of([&] { default_of(lists + "default.b = 3"); }), HasSubstr("'default' matches no config"));
}

TEST(OccupancyApiConfig, IsTheLargestBlockThatFillsAnSmBest) {
  EXPECT_EQ(pick_of(of_rank(1), {.registers = 32}), "block=1024");
  EXPECT_EQ(pick_of(of_rank(1), {.registers = 40}), "block=768");
  EXPECT_EQ(pick_of(of_rank(1), {.registers = 32, .max_threads = 300}), "block=256");
  EXPECT_EQ(pick_of(of_rank(2), {.registers = 32}), "block=32×32");
  EXPECT_EQ(pick_of(problem_with("parameters.w = [32, 128, 96]\nlaunch.block = [\"w\"]"), {.registers = 32}),
            "block=128 w=128");
  EXPECT_EQ(pick_of(problem_with(R"(launch.where = ["block_x <= 256"])"), {.registers = 32}), "none");
}

TEST(LaunchOf, RoundsTheGridUpToBlocksAndClusters) {
  EXPECT_EQ(launch_of(of_rank(2), {.block = {96, 4}}).grid, (Dim3{43, 1024}));
  EXPECT_EQ(launch_of(problem_with("launch.cluster = [4]"), {.block = {96}}).grid, Dim3{44});
}

std::optional<std::string> reason(const Launch& launch, const Resources& resources = {.registers = 32}, int arch = 90) {
  return resource_error(typical_device(arch), launch, resources);
}

TEST(Obstacles, StartJustPastEachLimit) {
  EXPECT_EQ(reason({.grid = {1, 65535}, .block = {16, 1, 64}, .shared_bytes = 232'448}), std::nullopt);
  EXPECT_THAT(reason({.block = {1, 1, 65}}), Optional(HasSubstr("exceeds the device's 1024×1024×64")));
  EXPECT_THAT(reason({.block = {33, 32}}), Optional(HasSubstr("1056 threads")));
  EXPECT_THAT(reason({.block = {0}}), Optional(HasSubstr("empty")));
  EXPECT_THAT(reason({.grid = {1, 65536}}), Optional(HasSubstr("grid 1×65536 exceeds")));
  EXPECT_THAT(reason({.shared_bytes = -1}), Optional(HasSubstr("-1")));
  EXPECT_THAT(reason({.shared_bytes = 232'448}, {.static_shared_bytes = 1}), Optional(HasSubstr("232,449 bytes")));

  EXPECT_EQ(reason({.block = {1024}}, {.registers = 64}), std::nullopt);
  EXPECT_THAT(reason({.block = {1024}}, {.registers = 65}), Optional(HasSubstr("do not fit")));
  EXPECT_EQ(reason({.grid = {264}, .block = {1024}, .cooperative = true}), std::nullopt);
  EXPECT_THAT(reason({.grid = {265}, .block = {1024}, .cooperative = true}), Optional(HasSubstr("the 264 that fit")));
}

TEST(Obstacles, IncludeClustersAndTheKernelsOwnDemands) {
  EXPECT_EQ(reason({.grid = {4}, .cluster = Dim3{2}}), std::nullopt);
  EXPECT_THAT(reason({.grid = {4}, .cluster = Dim3{2}}, {}, 89), Optional(HasSubstr("sm_90 or later")));
  EXPECT_THAT(reason({.grid = {5}, .cluster = Dim3{2}}), Optional(HasSubstr("no multiple")));
  EXPECT_THAT(reason({}, {.required_cluster = Dim3{2}}), Optional(HasSubstr("requires cluster 2")));
  EXPECT_THAT(reason({.block = {64}}, {.required_block = Dim3{128}}), Optional(HasSubstr("requires block 128")));
  EXPECT_THAT(reason({.block = {16, 9}}, {.max_threads = 128}), Optional(HasSubstr("launch bound of 128")));
}

TEST(Timing, IgnoresAnOutlier) {
  const Timing timing = timing_of({101, 99, 5000, 100, 100.5});
  EXPECT_EQ(timing.time_us, 100.5);
  EXPECT_LT(timing.spread_us, 1);
}

TEST(ClearlyFaster, NeedsAGapAboveTheNoiseAndBothFloors) {
  EXPECT_TRUE(clearly_faster({100, 0, 31}, {101.1, 0, 31}));
  EXPECT_FALSE(clearly_faster({101.1, 0, 31}, {100, 0, 31}));
  EXPECT_FALSE(clearly_faster({100, 0, 31}, {100.9, 0, 31}));
  EXPECT_FALSE(clearly_faster({2, 0, 31}, {2.09, 0, 31}));
  EXPECT_FALSE(clearly_faster({100, 4, 7}, {105, 4, 7}));
  EXPECT_TRUE(clearly_faster({100, 4, 31}, {105, 4, 31}));
}

Finalist finalist(double time_us, std::optional<int> carveout = {}) {
  return {.trial = {.config = {.carveout = carveout}, .measurement = {.samples_us = {time_us}}}};
}

Finalist with(Finalist changed, bool Finalist::* flag, bool value = true) {
  changed.*flag = value;
  return changed;
}

std::optional<double> winning_us(const std::vector<Finalist>& finalists) {
  const Finalist* winner = judge(finalists);
  return winner != nullptr ? std::optional(winner->timing().time_us) : std::nullopt;
}

TEST(Judge, AmongEqualsPrefersTheDefaultThenFewestKnobsThenSpeed) {
  EXPECT_EQ(winning_us({finalist(100), with(finalist(100.9, 50), &Finalist::is_default)}), 100.9);
  EXPECT_EQ(winning_us({finalist(100, 50), finalist(100.9), finalist(100.5)}), 100.5);
  EXPECT_EQ(winning_us({finalist(100, 50), finalist(102)}), 100);
}

TEST(Judge, AWinnerMustItselfBeatTheDefault) {
  EXPECT_EQ(winning_us({finalist(100, 50), finalist(100.9), with(finalist(101.5), &Finalist::is_default)}), 100);
}

TEST(Judge, ANoisyLeaderDoesNotHideASteadyWinner) {
  const Finalist noisy{.trial = {.measurement = {.samples_us = {72, 82, 92, 102, 112}}}};
  EXPECT_EQ(winning_us({noisy, finalist(93), with(finalist(100), &Finalist::is_default)}), 93);
}

TEST(Judge, PassesOverThoseThatFailedOrMayNotWin) {
  const Finalist failed{.trial = {.measurement = {.status = Status::wrong}}, .is_default = true};
  const Finalist barred = with(finalist(1), &Finalist::may_win, false);
  EXPECT_EQ(winning_us({failed, barred, finalist(100)}), 100);
  EXPECT_EQ(winning_us({failed, barred}), std::nullopt);
}

}  // namespace
}  // namespace lt::testing
