#include "tuner/program/optimize/launch_groups.hpp"

#include "tests/program/fake_launch.hpp"
#include "tests/program/optimize/stand_in_runs.hpp"
#include "tuner/plugin/launch_sampler.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

SampledLaunch sample_with(std::uint64_t number, std::int64_t blocks, int argument) {
  return {number, {{.grid = {blocks}, .block = {64}}, {bytes_of(argument)}}};
}

std::vector<LaunchGroup> groups_for(const std::vector<LaunchShape>& shapes, std::vector<SampledLaunch> samples = {}) {
  return survey_kernels({{.kernels = {kernel_taking("k", shapes)}, .samples = {{"k", "", std::move(samples)}}}}, {})
      .at(0)
      .groups;
}

// Empty for a kernel that is taken.
Words accounts_for(const Report& report, const std::optional<std::string>& name = {}) {
  Words accounts;
  for (const SurveyedKernel& kernel : survey_kernels({report}, name)) {
    EXPECT_NE(kernel.groups.empty(), kernel.outcome.account.empty()) << kernel.outcome.symbol;
    accounts.push_back(kernel.outcome.account);
  }
  return accounts;
}

TEST(LaunchGroups, TakeTheKernelsThatMakeUpMostOfTheTimeOrTheOneThatIsNamed) {
  const Report report{.kernels = {kernel_taking("small", {shape_taking(4)}), kernel_taking("large", {shape_taking(90)}),
                                  kernel_taking("middle", {shape_taking(6)})}};
  EXPECT_THAT(accounts_for(report), ElementsAre("", "", HasSubstr("last 5%")));
  EXPECT_THAT(accounts_for(report, "small"), ElementsAre(HasSubstr("--kernel"), HasSubstr("--kernel"), ""));
}

TEST(LaunchGroups, LeaveLibrariesAndSpecialLaunchesAlone) {
  Report report{.samples = {{"gemm", "libcublas"},
                            {"whole_grid", "", {{1, {{.cooperative = true}}}}},
                            {"clustered", "", {{1, {{.cluster = Dim3{2}}}}}}}};
  for (const char* symbol : {"gemm", "sm90_xmma_gemm", "whole_grid", "clustered", "cutlass_gemm"})
    report.kernels.push_back(kernel_taking(symbol, {shape_taking(20)}));
  EXPECT_THAT(accounts_for(report), ElementsAre(HasSubstr("NVIDIA's libcublas"), HasSubstr("NVIDIA's libraries"),
                                                HasSubstr("cooperative"), HasSubstr("clusters"), ""));
}

TEST(LaunchGroups, TakeAKernelOnOneModelOfGpuOnly) {
  EXPECT_THAT(accounts_for({.kernels = {kernel_taking("k", {shape_taking(40)}, "A100"),
                                        kernel_taking("k", {shape_taking(60)}, "V100")}}),
              ElementsAre("", HasSubstr("only the A100")));
}

TEST(LaunchGroups, GiveAGridItsOwnGroupFromAFifthOfTheTime) {
  EXPECT_TRUE(groups_for({shape_taking(100, 8)}).at(0).is_whole_kernel);
  const auto groups = groups_for({shape_taking(70, 8), shape_taking(20, 16), shape_taking(10, 32)});
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[0].range.grid, Dim3{8});
  EXPECT_EQ(groups[1].range.grid, Dim3{16});
  EXPECT_FALSE(groups[0].is_whole_kernel);
}

TEST(LaunchGroups, CutAShrinkingGridIntoRangesThatCoverEveryGridOnce) {
  std::vector<LaunchShape> shapes;
  std::vector<SampledLaunch> samples;
  for (std::uint64_t blocks = 100; blocks > 0; --blocks) {
    shapes.push_back(shape_taking(blocks, static_cast<std::int64_t>(blocks)));
    samples.push_back(sample_with(101 - blocks, static_cast<std::int64_t>(blocks), 0));
  }
  const auto groups = groups_for(shapes, samples);
  ASSERT_EQ(groups.size(), 3U);
  for (std::int64_t blocks = 1; blocks < 200; ++blocks)
    EXPECT_EQ(std::ranges::count_if(groups, [&](const auto& group) { return group.range.has_grid({blocks}); }), 1);
  for (const LaunchGroup& group : groups)
    EXPECT_TRUE(group.range.has_grid(samples.at(group.typical_launch - 1).seen.launch.grid));
  EXPECT_EQ(groups[0].samples.size(), 58U) << "1 + 2 + … + 58 is a third of the time";
}

TEST(LaunchGroups, TakeTheLongestShapeWhereNoBlockHasAFifthOfTheTime) {
  std::vector<LaunchShape> shapes(9, shape_taking(10));
  for (std::int64_t threads = 0; LaunchShape& shape : shapes) shape.block.x = ++threads;
  shapes.push_back(shape_taking(15, 4, 512));
  const auto groups = groups_for(shapes);
  ASSERT_EQ(groups.size(), 1U);
  EXPECT_EQ(groups[0].range, (LaunchRange{.block = {512}, .grid = Dim3{4}}));
}

TEST(LaunchGroups, CaptureTheFirstLaunchOnlyWhereTheArgumentsRepeat) {
  const auto typical_with = [](int last) {
    return groups_for({shape_taking(9)}, {sample_with(9, 4, last), sample_with(1, 4, 0), sample_with(5, 4, 0)})
        .at(0)
        .typical_launch;
  };
  EXPECT_EQ(typical_with(0), 1U);
  EXPECT_EQ(typical_with(1), 5U);
}

class LimitToGroup : public ::testing::Test {
 protected:
  using enum GuardKind;

  std::vector<GuardKind> kinds_kept(std::vector<Guard> guards) {
    assumptions.guards = std::move(guards);
    limit_to_group(assumptions, group, captured);
    std::vector<GuardKind> kinds(assumptions.guards.size());
    std::ranges::transform(assumptions.guards, kinds.begin(), &Guard::kind);
    return kinds;
  }

  LaunchGroup group{.range = {.grid = Dim3{4}}, .samples = {sample_with(1, 4, 8).seen, sample_with(2, 4, 8).seen}};
  Snapshot captured{.parameters = {{.pointers = {{.buffer = 0}}}, {.pointers = {{.buffer = 1}}}}};
  Assumptions assumptions;
};

TEST_F(LimitToGroup, KeepsOnlyWhatHoldsForEverySample) {
  const std::vector<Guard> guards{{equal, 0, 0, 4, 8}, {multiple, 0, 0, 4, 4}, {aligned, 0, 0, 8, 8}};
  EXPECT_THAT(kinds_kept(guards), ElementsAre(equal, multiple)) << "the third is wider than the argument";
  group.samples.push_back(sample_with(3, 4, 12).seen);
  EXPECT_THAT(kinds_kept(guards), ElementsAre(multiple));
  group.samples.push_back(sample_with(4, 4, 13).seen);
  EXPECT_THAT(kinds_kept(guards), ElementsAre());
}

TEST_F(LimitToGroup, AssumesNoBufferIsReadOnlyInAPoolThatIsWritten) {
  const std::vector<Guard> guards{{written, 0}, {read_only, 1}};
  EXPECT_THAT(kinds_kept(guards), ElementsAre(written, read_only));
  captured.parameters[1].pointers[0].buffer = 0;
  EXPECT_THAT(kinds_kept(guards), ElementsAre());
}

TEST_F(LimitToGroup, FixesTheGridOnlyWhereItAndTheSharedMemoryNeverChange) {
  limit_to_group(assumptions, group, captured);
  EXPECT_TRUE(assumptions.has_fixed_grid);
  group.samples[1].launch.shared_bytes = 128;
  limit_to_group(assumptions, group, captured);
  EXPECT_FALSE(assumptions.has_fixed_grid);
  limit_to_group(assumptions = {}, LaunchGroup(), captured);
  EXPECT_FALSE(assumptions.has_fixed_grid);
}

TEST(SampleLaunches, KeepsEachShapeAndABoundedSpreadOfTheRest) {
  LaunchSampler sampler;
  FakeLaunch launch;
  for (int number = 1; number <= 10'000; ++number) {
    launch.known.launch.grid.x = number == 7777 ? 5 : 4;
    sampler.add(launch);
  }
  std::set<std::uint64_t> numbers;
  for (const auto all = sampler.samples(); const SampledLaunch& sample : all.at(0).launches)
    numbers.insert(sample.number);
  EXPECT_EQ(numbers.size(), 130U);
  EXPECT_THAT(numbers, ::testing::IsSupersetOf({1U, 7777U}));
  EXPECT_NEAR(static_cast<double>(std::ranges::count_if(numbers, [](auto each) { return each > 5000; })), 65, 20);
  EXPECT_NEAR(static_cast<double>(std::ranges::count_if(numbers, [](auto each) { return each % 2 == 0; })), 65, 20);
}

}  // namespace
}  // namespace lt::testing
