#include "tuner/measure/timing/sampling.hpp"

#include <gmock/gmock.h>

#include <random>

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

// Readings of a clock with an A100's tick, which start anywhere within a tick.
struct CoarseClock {
  static constexpr double tick_us = 1.024;
  double read(double time_us) { return tick_us * std::floor(time_us / tick_us + phase(random)); }
  // As a final round takes it.
  Timing timing(double time_us) {
    const TakeSamples take = [&](std::size_t count) {
      Samples samples{std::vector<double>(count)};
      for (double& reading : samples.times_us) reading = read(time_us + noise_us(random));
      return samples;
    };
    std::vector<double> turns_us(31);
    for (double& turn : turns_us) turn = timing_of(sample_through_tick(3, tick_us, take).times_us).time_us;
    return timing_of(turns_us);
  }

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  std::uniform_real_distribution<> phase;
  std::normal_distribution<> noise_us{0, 0.05};
};

TEST(Sampling, FindsACoarseTickAndIgnoresAFineOne) {
  CoarseClock clock;
  std::vector<double> fine_us;
  std::vector<double> coarse_us;
  for (int step = 0; step < 64; ++step) {
    fine_us.push_back(step == 7 ? 900 : 0.032 * std::round(100 + 1.6 * step));
    coarse_us.push_back(step == 7 ? 900 : clock.read(3.2 + 0.05 * step));
  }
  EXPECT_EQ(coarse_tick_us(fine_us), 0);
  EXPECT_NEAR(coarse_tick_us(coarse_us), CoarseClock::tick_us, 1e-6);
}

TEST(Sampling, TellsATieFromAGainOfFivePercentThroughACoarseTick) {
  CoarseClock clock;
  int false_wins = 0;
  int gains_found = 0;
  for (int round = 0; round < 500; ++round) {
    const double time_us = 9.5 + round / 500.0;
    const Timing standard = clock.timing(time_us);
    false_wins += clearly_faster(clock.timing(time_us), standard) ? 1 : 0;
    gains_found += clearly_faster(clock.timing(time_us / 1.05), standard) ? 1 : 0;
  }
  EXPECT_LE(false_wins, 5);
  EXPECT_GE(gains_found, 490);
}

TEST(Sampling, GivesAClearLoserNoMoreLaunches) {
  EXPECT_THAT(batches_for(251, {.best_us = 100}), IsEmpty());
  EXPECT_THAT(batches_for(249, {.best_us = 100}), ElementsAre(3));
}

TEST(Sampling, LaunchesAVeryLongKernelOnce) {
  EXPECT_THAT(batches_for(99'000, {}), ElementsAre(2));
  EXPECT_THAT(batches_for(101'000, {}), IsEmpty());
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
