#include "tests/gpu/gpu_test.hpp"

namespace lt::testing {
namespace {

using FromT1 = GpuTest;

// The file's reference holds each config to the true sums, which it gets only if every macro has its launch's value.
TEST_F(FromT1, TunesAKernelWrittenForKernelTuner) {
  last = launchtune(
      {"tune", source_folder() / "tests/samples/smooth.t1.json", "-o", scratch / "k.tuned.toml", "--metrics", "none"});
  ASSERT_EQ(last.exit_status, 0) << last.err;
  EXPECT_GE(trials().size(), 8);
  for (const Trial& trial : trials())
    EXPECT_TRUE(trial.ok()) << to_string(trial.config) << ": " << trial.measurement.detail;
  EXPECT_EQ(*find(best().config.parameters, "block_size_x"), Value{best().config.block.x});
}

}  // namespace
}  // namespace lt::testing
