#include <gmock/gmock.h>

#include "drivers/system/text.hpp"
#include "tests/support/errors.hpp"
#include "tuner/measure/counters/counters.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

std::string spelled(const Metrics& metrics) {
  return join(metrics, " ", [](const Metric& metric) { return fmt::format("{}={}", metric.name, metric.value); });
}

TEST(Counters, LeaveOutWhatHasNoMeaningInsteadOfGivingZero) {
  cuda::Readings readings{{"smsp__sass_average_branch_targets_threads_uniform.pct", 0},
                          {"smsp__sass_branch_targets.sum", 0},
                          {"smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", 0},
                          {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 0},
                          {"l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", 0}};
  EXPECT_EQ(spelled(metrics_of(readings)), "store_bytes=0");
  readings["smsp__sass_branch_targets.sum"] = 10;
  EXPECT_EQ(spelled(metrics_of(readings)), "branch_efficiency=0 store_bytes=0");
}

TEST(Counters, KeepTheThreeLongestStallsAndThenTheUsersOwn) {
  cuda::Readings readings{{"gpu__time_duration.sum", 9}};
  for (const auto& [reason, percent] : {std::pair("wait", 6), {"barrier", 40}, {"membar", 7}, {"long_scoreboard", 20}})
    readings[fmt::format("smsp__warp_issue_stalled_{}_per_warp_active.pct", reason)] = percent;
  EXPECT_EQ(spelled(metrics_of(readings, {"gpu__time_duration.sum", "not__read.sum"})),
            "stall_barrier=40 stall_long_scoreboard=20 stall_membar=7 gpu__time_duration.sum=9");
}

TEST(Counters, ExistOnEveryDiscreteArchitecture) {
  for (const int arch : {75, 80, 86, 89, 90, 100, 103, 120}) {
    const cuda::MetricCatalog catalog(arch);
    for (const std::string& name : counter_names(Depth::instrumented)) EXPECT_TRUE(catalog.has(name)) << arch << name;
  }
}

TEST(Counters, TakeFewPassesAndFewerForALongKernel) {
  const auto names_for = [](double time_us) { return counter_names(affordable_depth(time_us)); };
  EXPECT_LE(cuda::passes_for(90, names_for(100)), 9U);
  EXPECT_THAT(join(names_for(100), " "), HasSubstr("_sass_"));
  EXPECT_THAT(join(names_for(1e5), " "), ::testing::Not(HasSubstr("_sass_")));
  EXPECT_EQ(cuda::passes_for(90, names_for(1e6)), 1U);
}

TEST(MetricNames, AreRefusedWithTheirNearMatches) {
  const auto refusal_of = [](const std::string& name) {
    return error_of([&] { check_metrics({.path = "k.toml", .metrics = {"dram__bytes.sum", name}}, 90); });
  };
  EXPECT_THAT(refusal_of("l1tex__t_sector_hitrate.pct"),
              HasSubstr("k.toml: measure.metrics: sm_90 has no metric 'l1tex__t_sector_hitrate.pct'; did you mean "
                        "'l1tex__t_sector_hit_rate.pct' or "));
  EXPECT_THAT(refusal_of("smsp__inst_executed"), HasSubstr("did you mean 'smsp__inst_executed.sum'"));
  EXPECT_THAT(refusal_of("dram__bytes.sum.persecond"), HasSubstr("did you mean 'dram__bytes.sum.per_second'"));
  EXPECT_THAT(refusal_of("dram_read_bytes"), HasSubstr("'dram__bytes_read.sum'"));
  for (const char* name : {"", ".", "zzz"}) EXPECT_THAT(refusal_of(name), HasSubstr("--query-metrics"));
}

TEST(MetricNames, AreNotCheckedWhereTheArchitectureIsUnknown) {
  EXPECT_THAT(check_metrics({.metrics = {"zzz"}}, 990).value(), HasSubstr("not checked"));
  EXPECT_EQ(check_metrics({.metrics = {"dram__bytes.sum"}}, 90), std::nullopt);
}

}  // namespace
}  // namespace lt::testing
