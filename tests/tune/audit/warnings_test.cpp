#include "tests/tune/audit/audited_project.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(NotTuned, IsNoTieAndSaysWhatWouldAdmitTheRest) {
  const std::map<std::string, Words> phrases{
      {"rounding", {"also differ from each other", "verify.atol = 0.001 admits"}},
      {"wrong", {"also differ from each other", "set its compare", "tie the two"}},
      {"dissent", {"agree with each other, but not with the default", "verify.reference"}},
      {"crashed", {"They crash", "tie the two"}}};
  for (const auto& [fate, wanted] : phrases) {
    Audited project;
    project.script.fate = fmt::format("'ok' if block_x == 256 else '{}'", fate);
    EXPECT_THAT(project.tune().out, AllOf(HasSubstr("the block was not tuned"), Not(HasSubstr("a tie"))));
    const Document json = project.tuned();
    EXPECT_EQ(field(json, "best.0.verdict"), R"("not_tuned")");
    EXPECT_EQ(field(json, "best.0.not_tuned"), R"(["block"])");
    for (const std::string& phrase : wanted) EXPECT_THAT(field(json, "findings.0"), HasSubstr(phrase)) << fate;
  }
}

TEST(NotTuned, BlamesOnlyTheKnobThatIsAtFault) {
  Project project(std::string(four_blocks) + "parameters.tile = [1, 2, 4]");
  project.script = {.time_us = "block_x", .fate = "'ok' if tile == 1 else 'wrong'"};
  const Document json = project.tuned();
  EXPECT_EQ(field(json, "best.0.not_tuned"), R"(["tile"])");
  EXPECT_EQ(field(json, "best.0.verdict"), R"("faster")");
  project.script.fate = "'wrong' if tile == 4 or block_x == 32 else 'ok'";
  EXPECT_EQ(field(project.tuned({"--fresh"}), "best.0.not_tuned"), "(absent)");
}

TEST(Contention, IsMarkedAndItsTimingsAreNotReused) {
  Audited project;
  project.environment = {{"SCRIPT_PREEMPTED", "0.5"}, {"SCRIPT_OTHER_PROCESSES", "1"}};
  EXPECT_TRUE(ends_with(project.tune(), 0, {"another process is using the GPU (NVML lists 1 other)"}));
  EXPECT_TRUE(project.result().best.at(0).contended);
  EXPECT_THAT(launchtune({"header", project / "spec.tuned.toml"}).err, HasSubstr("another process used the GPU"));

  project.environment.clear();
  project.tuned();
  EXPECT_EQ(project.requests("trial").size(), 4);
  EXPECT_FALSE(project.result().best.at(0).contended);
}

TEST(Contention, ShowsInTheSpreadWhereNvmlListsAnotherProcess) {
  Audited project;
  project.environment["SCRIPT_OTHER_PROCESSES"] = "1";
  EXPECT_EQ(field(project.tuned(), "best.0.contended"), "(absent)") << "an idle one does no harm";
  project.script.time_us = "block_x * (2 if stage == 'final' and block_x == 32 and step % 5 < 2 else 1)";
  EXPECT_EQ(field(project.tuned({"--fresh"}), "best.0.contended"), "true");
  project.environment["SCRIPT_OTHER_PROCESSES"] = "0";
  EXPECT_TRUE(ends_with(project.tune({"--fresh"}), 0, {"block=32 took from 32", "a small gain may be noise"}));
  EXPECT_FALSE(project.result().best.at(0).contended);
}

}  // namespace
}  // namespace lt::testing
