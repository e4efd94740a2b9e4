#include <random>

#include "tests/gpu/gpu_test.hpp"
#include "tests/support/orphans.hpp"

namespace lt::testing {
namespace {

using Survival = GpuTest;

TEST_F(Survival, OfKillsLeavesNoOrphanAndEndsWithTheSameWinner) {
  const Orphanage orphanage;
  const Clock::time_point start = Clock::now();
  // Every v but 7 wastes time, and 3 crashes.
  tune("__global__ void k(float* out, const float* in, int n) {" + thread_index +
           "if (v == 3) __trap(); for (int j = 0; j < (v == 7 ? 1 : 100 + v); j++) out[i] = ((const volatile "
           "float*)in)[i]; }",
       variants(12, "'2**22'") + out_in_n());
  const Seconds whole_run = Clock::now() - start;
  ASSERT_EQ(to_string(best().config), "block=256 v=7") << last.err;
  for (const char* file : {"k.tuned.toml", "k.trials.jsonl"}) remove(scratch / file);

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the points are to be the same each time
  for (int kill = 0; kill < 10; ++kill) {
    kill_after(whole_run * std::uniform_real_distribution(0.1, 0.7)(random),
               with_environment({}, {programs_folder() / "launchtune", "tune", scratch / "k.toml"}));
    ASSERT_TRUE(Orphanage::empties()) << kill;
  }
  last = launchtune({"tune", scratch / "k.toml", "--json"});
  EXPECT_EQ(json_of(last).at("trials").at("ok").integer(), 11) << last.err;
  EXPECT_EQ(to_string(best().config), "block=256 v=7");
}

TEST_F(Survival, NeedsNoCopyOfAnInputThatFillsMostOfTheGpu) {
  const std::int64_t floats = device().at("memory_bytes").integer() / 10 * 6 / 4;
  tune("__global__ void k(float* out, const float* in, long long n) {" + thread_index +
           "out[i] = in[i * 1024 + (v == 1)] + (v == 2 ? 1e-7f : 0); }",
       variants(3, std::to_string(floats / 1024)) +
           arguments({"name='out';count='n'", "name='in';count='1024 * n'", "name='n';value='n'"}),
       "winner");
  EXPECT_EQ(statuses(), "ok wrong ok");
}

}  // namespace
}  // namespace lt::testing
