#include "tuner/tune/range/decision_tree.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <set>
#include <sstream>

#include "drivers/system/text.hpp"
#include "tests/support/program.hpp"
#include "tuner/tune/range/size_choice.hpp"

namespace lt::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const SizeRanges one_range{{"n", 1, 1024}};

// One row for each power of two, from 1 on.
std::vector<SizeLosses> table_of_losses(const std::vector<std::vector<double>>& rows) {
  std::vector<SizeLosses> table;
  table.reserve(rows.size());
  for (const std::vector<double>& row : rows) table.push_back({{std::int64_t{1} << table.size()}, row});
  return table;
}

std::string text_of_leaves(const std::vector<Leaf>& leaves) {
  return join(leaves, "; ", [](const Leaf& leaf) { return fmt::format("{}: {}", to_string(leaf.box), leaf.config); });
}

TEST(DecisionTree, TakesOneConfigWhereThatStaysWithinTheLimit) {
  const auto table = table_of_losses({{0, 0.04, 0.5}, {0.1, 0.03, 0.2}, {0.5, 0.04, 0}});
  EXPECT_EQ(text_of_leaves(fit_decision_tree(one_range, table, 0.05, 8)), "n=1..1024: 1");
}

TEST(DecisionTree, DropsTheBestSingleConfigWhereTwoOthersCoverTheRange) {
  const auto table =
      table_of_losses({{0, 0.08, 1}, {0, 0.08, 1}, {0, 0.08, 1}, {0, 0.08, 1}, {1, 0.08, 0}, {1, 0.08, 0}});
  EXPECT_EQ(text_of_leaves(fit_decision_tree(one_range, table, 0.05, 8)), "n=1..11: 0; n=12..1024: 2");
  EXPECT_EQ(text_of_leaves(fit_decision_tree(one_range, table, 0.05, 1)), "n=1..1024: 1");
}

TEST(DecisionTree, FindsAConfigThatWinsOnlyInTheMiddle) {
  const auto table = table_of_losses({{0, 1}, {0, 1}, {0, 1}, {0.2, 0}, {0, 1}, {0, 1}});
  EXPECT_EQ(text_of_leaves(fit_decision_tree(one_range, table, 0.05, 8)), "n=1..6: 0; n=7..11: 1; n=12..1024: 0");
}

TEST(DecisionTree, AvoidsAConfigWhereItCannotRunAndAddsNoneForNoise) {
  const auto table = table_of_losses({{0.02, HUGE_VAL, 0}, {0, HUGE_VAL, 0.001}, {0.3, 0, 0.3}, {0.3, 0, 0.3}});
  EXPECT_EQ(text_of_leaves(fit_decision_tree(one_range, table, 0, 3)), "n=1..3: 2; n=4..1024: 1");
}

TEST(DecisionTree, HasExactlyOneLeafForEachSizeOfSeveralRanges) {
  const SizeRanges ranges{{"m", 8, 800, 8}, {"n", 10, 1000}, {"k", 3, 300, 3}};
  const auto winner_at = [](const SizePoint& point) -> std::size_t {
    return point[0] < 100 ? 0 : point[1] < 100 ? 1 : 2;
  };
  std::vector<SizeLosses> table;
  for (std::size_t index = 0; index < 60; ++index) {
    SizeLosses& row = table.emplace_back(SizeLosses{spread_point(ranges, index), {0.3, 0.3, 0.3}});
    row.losses[winner_at(row.point)] = 0;
  }
  const std::vector<Leaf> leaves = fit_decision_tree(ranges, table, 0.05, 8);
  EXPECT_EQ(leaves.size(), 3) << text_of_leaves(leaves);
  int right = 0;
  for (std::size_t index = 60; index < 1060; ++index) {
    const SizePoint point = spread_point(ranges, index);
    const auto holds = [&](const Leaf& leaf) { return leaf.holds(point); };
    ASSERT_EQ(std::ranges::count_if(leaves, holds), 1);
    right += std::ranges::find_if(leaves, holds)->config == winner_at(point) ? 1 : 0;
  }
  EXPECT_GT(right, 900);
}

// Each line has m, and the times of seven configs of the gallery's SGEMM there, in µs on an H200.
TEST(DecisionTree, FollowsTheWavesOfARecordedMatrixProduct) {
  std::istringstream lines(read_file(source_folder() / "tests/samples/sgemm_range_times.txt"));
  std::vector<SizeLosses> table;
  for (SizeLosses row{{0}, std::vector<double>(7)}; lines >> row.point.front(); table.push_back(row)) {
    for (double& time_us : row.losses) lines >> time_us;
    for (const double best_us = std::ranges::min(row.losses); double& loss : row.losses) loss = loss / best_us - 1;
  }
  const auto configs_and_worst_loss = [&](double max_loss, std::size_t max_configs) {
    std::set<std::size_t> configs;
    double worst = 0;
    for (const Leaf& leaf : fit_decision_tree({{"m", 16, 16'384}}, table, max_loss, max_configs)) {
      configs.insert(leaf.config);
      for (const std::size_t row : leaf.rows) worst = std::max(worst, table[row].losses[leaf.config]);
    }
    return fmt::format("{} {:.0f}%", configs.size(), 100 * worst);
  };
  // Trying every subset gives the same: four configs lose 12%, five lose 7%, and it takes six to stay within 5%.
  EXPECT_EQ(configs_and_worst_loss(0.13, 8), "4 12%");
  EXPECT_EQ(configs_and_worst_loss(0.05, 5), "5 7%");
  EXPECT_THAT(configs_and_worst_loss(0.05, 8), ::testing::MatchesRegex("6 [0-5]%"));
}

// One config wins where m * n is small, the other where it is large, and k only adds noise.
TEST(DecisionTree, FollowsAProductOfSizesBetweenTheRows) {
  const SizeRanges ranges{{"m", 100, 10'000}, {"n", 100, 10'000}, {"k", 100, 10'000}};
  const auto row_at = [&](std::size_t index) {
    const SizePoint point = spread_point(ranges, index);
    const double octaves = std::log2(static_cast<double>(point[0] * point[1]) / 1e6);
    const double noise = static_cast<double>(point[2] % 7) / 100;
    return SizeLosses{point, {std::clamp(octaves, 0.0, 1.0) + noise, std::clamp(-octaves, 0.0, 1.0)}};
  };
  std::vector<SizeLosses> table(80);
  for (std::size_t index = 0; index < table.size(); ++index) table[index] = row_at(index);
  const std::vector<Leaf> leaves = fit_decision_tree(ranges, table, 0.05, 8);
  for (const Leaf& leaf : leaves) {
    EXPECT_FALSE(leaf.rows.empty());
    for (const std::size_t row : leaf.rows) EXPECT_TRUE(leaf.holds(table.at(row).point));
  }
  int bad_picks = 0;
  for (std::size_t index = 5000; index < 6000; ++index) {
    const SizeLosses row = row_at(index);
    const auto holds = [&](const Leaf& leaf) { return leaf.holds(row.point); };
    ASSERT_EQ(std::ranges::count_if(leaves, holds), 1);
    if (row.losses[std::ranges::find_if(leaves, holds)->config] > 0.6) ++bad_picks;
  }
  EXPECT_LE(bad_picks, 6) << "a tree of the measured rows alone makes 22";
}

TEST(DecisionTree, SplitsRangesThatHaveFewValues) {
  const SizeRanges ranges{{"m", 128, 1024, 128}, {"n", 128, 1024, 128}};
  std::vector<SizeLosses> table;
  for (std::int64_t m = 128; m <= 1024; m += 128) {
    for (std::int64_t n = 128; n <= 1024; n += 128)
      table.push_back({{m, n}, {m <= 384 ? 0.01 : 1, m <= 384 ? 1 : 0.01}});
  }
  EXPECT_EQ(text_of_leaves(fit_decision_tree(ranges, table, 0, 2)),
            "m=128..384 n=128..1024: 0; m=512..1024 n=128..1024: 1");
}

TEST(SizeChoice, SpreadsByRatioWithRoundAndRaggedSizesInTurn) {
  const SizeRanges ranges{{"n", 1000, 100'000'000, 4}};
  std::set<std::int64_t> sizes{1000, 100'000'000};
  for (std::size_t index = 0; index <= spread_count(ranges); ++index) {
    const std::int64_t size = spread_point(ranges, index).front();
    EXPECT_EQ(size % 8, index % 2 == 0 ? 0 : 4) << size;
    sizes.insert(size);
  }
  EXPECT_EQ(sizes.size(), 19);
  EXPECT_EQ(std::ranges::adjacent_find(sizes, [](std::int64_t a, std::int64_t b) { return b > 4 * a; }), sizes.end());
}

TEST(SizeChoice, AddsSizesOnlyWhereTheWinnerChangesAndThatMatters) {
  const std::vector<SizeLosses> table{{{10}, {0, 0.4}}, {{100}, {0, 0.3}}, {{400}, {0.2, 0}}, {{1000}, {0.3, 0}}};
  const std::vector<Leaf> leaves = fit_decision_tree(one_range, table, 0.05, 8);
  EXPECT_THAT(points_at_boundaries(one_range, table, leaves, 0.05), ElementsAre(SizePoint{200}));
  EXPECT_THAT(points_at_boundaries(one_range, table, leaves, 0.5), IsEmpty());
}

TEST(SizeChoice, AuditsTheEndsOfALeafAndJustPastEachTile) {
  const auto points =
      points_to_audit({{"n", 100, 9000}}, {1024}, {.parameters = {{"tile", {std::int64_t{3}}}}, .block = {128}});
  for (const std::int64_t size : {100, 101, 8999, 9000, 1025, 769}) EXPECT_THAT(points, Contains(SizePoint{size}));
  for (const SizePoint& point : points_to_audit({{"n", 96, 9600, 16}}, {1024}, {.block = {128}}))
    EXPECT_TRUE((SizeRange{"n", 96, 9600, 16}.holds(point.front()))) << point.front();
}

}  // namespace
}  // namespace lt::testing
