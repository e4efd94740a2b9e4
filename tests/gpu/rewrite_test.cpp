#include <gmock/gmock.h>

#include "tests/gpu/gpu_test.hpp"
#include "tests/support/random_kernel.hpp"

namespace lt::testing {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way
class RandomKernels : public GpuTest, public ::testing::WithParamInterface<unsigned> {};

INSTANTIATE_TEST_SUITE_P(Seeds, RandomKernels, ::testing::Range(0U, 12U));

// Their outputs are integers, so verification compares every bit.
TEST_P(RandomKernels, KeepTheirOutputUnderEveryRewriteAndUnderAnyBlockWhereThatWasProved) {
  const bool sees_block = GetParam() % 3 != 0;
  const std::string source = RandomKernel(GetParam(), sees_block).source();
  tune(
      source,
      fmt::format("rewrite = true\n[launch]\nthreads = [203, {0}]\nblock = [[20, {1}], [64, 2], [7, 1]]\nmax_registers "
                  "= 'default'\ncarveout = 'default'\n[default]\nblock = [20, {1}]\n",
                  GetParam() % 2 == 0 ? 101 : 1, GetParam() % 2 == 0 ? 3 : 1) +
          arguments({"name='out';count=20503;fill='zeros'", "name='in';count=20503;range=[0,'2**32']",
                     "name='width';value=203", fmt::format("name='height';value={}", GetParam() % 2 == 0 ? 101 : 1),
                     "name='step';value=3"}));
  ASSERT_EQ(last.exit_status, 0) << last.err << source;
  const Journal journal = parse_journal(read_file(scratch / "k.trials.jsonl"), "journal");
  int coarsened = 0;
  for (const auto& [stage, trial] : journal.back().entries) {
    if (stage != Stage::rewrite) continue;
    EXPECT_TRUE(trial.ok()) << to_string(trial.config) << ": " << trial.measurement.detail << "\n" << source;
    coarsened += trial.config.rewrites.coarsen > 1 ? 1 : 0;
  }
  EXPECT_GT(coarsened, 3);
  const bool is_proved =
      json_of(launchtune({"check", scratch / "k.toml", "--json"})).at("analysis").at("block_independent").truth();
  EXPECT_EQ(is_proved, std::ranges::all_of(trials(), &Trial::ok)) << source;
}

}  // namespace
}  // namespace lt::testing
