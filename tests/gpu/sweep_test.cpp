#include "tests/gpu/plugin_test.hpp"

namespace lt::testing {
namespace {

using RealSweep = Plugin;

TEST_F(RealSweep, TimesKernelsAndRejectsAFastConfigByWhatItCopiesBack) {
  const Document json = json_of(launchtune({"sweep",
                                            "-p",
                                            "BLOCKS=128,2048,262144",
                                            "-p",
                                            "SKIP=1,2",
                                            "--where",
                                            "SKIP == 1 or BLOCKS == 2048",
                                            "--kernel",
                                            "sum",
                                            "--verify",
                                            "copies",
                                            "--rtol",
                                            "0.01",
                                            "--json",
                                            "-o",
                                            scratch / "sum.toml",
                                            "--",
                                            program("two_pass_sum"),
                                            "{BLOCKS}",
                                            "{SKIP}",
                                            "async"}));
  EXPECT_EQ(field(json, "best.0.parameters") + field(json, "trials.wrong"), R"({"BLOCKS":2048,"SKIP":1}1)")
      << to_json(json, 2);
}

TEST_F(RealSweep, TunesTheWarpsOfATritonScript) {
  if (run_program({"sh", "-c", "python3 -c 'import triton'"}).exit_status != 0)
    GTEST_SKIP() << "Triton is not installed";
  const Document json =
      json_of(launchtune({"sweep", "-p", "WARPS=1,8", "-p", "SKIP=1,2", "--where", "SKIP == 1 or WARPS == 8",
                          "--kernel", "row_sums", "--verify", "copies", "--json", "-o", scratch / "rows.toml", "--",
                          "python3", source_folder() / "tests/gpu/programs/triton_rows.py"}));
  EXPECT_EQ(field(json, "best.0.parameters") + field(json, "trials.wrong"), R"({"WARPS":8,"SKIP":1}1)")
      << to_json(json, 2);
}

}  // namespace
}  // namespace lt::testing
