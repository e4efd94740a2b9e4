#include "tuner/measure/timing/sampling.hpp"

#include <gmock/gmock.h>

namespace lt {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The batches that a kernel of a steady time is given after its first launch.
std::vector<std::size_t> batches_for(double time_us, const SamplingPolicy& policy) {
  std::vector<std::size_t> batches;
  sample_after_first(time_us, policy, [&](std::size_t count) {
    batches.push_back(count);
    return Samples{std::vector(count, time_us)};
  });
  return batches;
}

TEST(Sampling, GivesAClearLoserNoMoreLaunches) {
  EXPECT_THAT(batches_for(251, {.best_us = 100}), IsEmpty());
  EXPECT_THAT(batches_for(249, {.best_us = 100}), ElementsAre(3));
}

TEST(Sampling, GivesAContenderAsManyMoreAsFitInTwoMilliseconds) {
  EXPECT_THAT(batches_for(105, {.best_us = 100}), ElementsAre(3, 8));
  EXPECT_THAT(batches_for(500, {.best_us = 500}), ElementsAre(3, 4));
  EXPECT_THAT(batches_for(1500, {.best_us = 1500}), ElementsAre(3));
}

TEST(Sampling, TrustsTheFirstLaunchOfALongKernelInTheFinalRound) {
  EXPECT_THAT(batches_for(6000, {.stage = Stage::final}), IsEmpty());
  EXPECT_THAT(batches_for(60, {.stage = Stage::final, .best_us = 1}), ElementsAre(3));
  EXPECT_THAT(batches_for(60, {.stage = Stage::control}), ElementsAre(5));
}

TEST(Sampling, IsUngatedIfAnyOfItsBatchesWas) {
  const Samples samples =
      sample_after_first(10, {}, [](std::size_t count) { return Samples{std::vector(count, 10.0), count == 3}; });
  EXPECT_EQ(samples.times_us.size(), 11);
  EXPECT_FALSE(samples.is_gated);
}

TEST(Gating, KeepsTheFirstBatchThatWasGated) {
  double attempt = 0;
  const Samples samples =
      sample_until_gated(1, [&](std::size_t) { return ++attempt, Samples{{attempt}, attempt >= 2}; });
  EXPECT_THAT(samples.times_us, ElementsAre(2));
  EXPECT_TRUE(samples.is_gated);
}

TEST(Gating, SaysSoAfterThreeBatchesThatWereNot) {
  double attempt = 0;
  const Samples samples = sample_until_gated(1, [&](std::size_t) { return Samples{{++attempt}, false}; });
  EXPECT_THAT(samples.times_us, ElementsAre(3));
  EXPECT_FALSE(samples.is_gated);
}

TEST(LaunchTime, LeavesOutTheEventsOwnTimeAndStaysPositive) {
  EXPECT_DOUBLE_EQ(launch_time_us(5, 1.3), 3.7);
  EXPECT_DOUBLE_EQ(launch_time_us(1.2, 1.3), 0.032);
}

}  // namespace
}  // namespace lt
