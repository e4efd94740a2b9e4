#include <gmock/gmock.h>

#include "tests/header/tuned_header.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(OtherGpus, GetTheSpecificTargetOnlyWhereTheKernelNeedsIt) {
  for (const char* models : {"sm_90|sm_80", "sm_80|sm_90"}) {
    Project project;
    edit(project, "kernel.cu", "  if (i < n)",
         "#if __CUDA_ARCH__ == 900\n  asm volatile(\"wgmma.fence.sync.aligned;\");\n#endif\n  if (i < n)");
    project.script.device = models;
    const ProcessOutput tuned = project.tune({"--device", "all"});
    ASSERT_TRUE(ends_with(tuned, 0, {"-arch=sm_90a"}));
    ASSERT_EQ(project.result().best.size(), 2);
    EXPECT_EQ(header(project, {"--embed"}).err, "");
    const std::string text = read_file(project / "tuned.hpp");
    for (const char* image : {"{90, 'a', false}", "{90, 'a', true}", "{80, 0, false}", "{80, 0, true}"})
      EXPECT_THAT(text, HasSubstr(image));
    EXPECT_THAT(text, Not(HasSubstr("{90, 0, ")));
    EXPECT_EQ(complaints(project, R"(
      constexpr k::runtime::Target specific{90, 'a', true}, portable{80, 0, true};
      static_assert(runs_on(specific, 90) && !runs_on(specific, 100) && runs_on(portable, 100));)",
                         {"--embed"}),
              "");
  }
}

TEST(OtherGpus, AreRefusedWithAdviceWhereTheToolkitLacksThem) {
  Project project;
  project.script.device = "sm_990";
  EXPECT_TRUE(ends_with(project.tune(), 3, {"cannot compile for sm_990", "a newer toolkit"}));
  project.script.device = "sm_90";
  project.tuned();
  edit(project, "spec.tuned.toml", "sm_90", "sm_990");
  EXPECT_TRUE(ends_with(header(project), 2, {"cannot compile for sm_990", "LAUNCHTUNE_CUDA"}));
  EXPECT_TRUE(ends_with(launchtune({"report", project / "spec.tuned.toml", "-o", project / "report.html"}), 0, {}));
}

TEST(OtherGpus, ThatTheToolkitLacksDoNotKeepTheRestFromAHeader) {
  Project project;
  project.script.device = "sm_80|sm_90";
  project.tuned({"--device", "all"});
  edit(project, "spec.tuned.toml", "sm_80", "sm_990");
  EXPECT_TRUE(ends_with(header(project, {"--embed"}), 0, {"is dropped", "cannot compile for sm_990"}));
  EXPECT_EQ(complaints(project, R"(static_assert(k::select({90, "sm_90"}, {4096}).match == Match::exact);)"), "");
}

// NVRTC before 12.9 has no option for that.
TEST(OtherToolkits, GiveAnUnnamedNamespaceTheSameNameEachTime) {
  Project project;
  project.write("kernel.cu", "namespace {\n" + read_file(project / "kernel.cu") + "}");
  project.tuned();
  for (const char* name : {"a", "b"}) {
    project.environment["LAUNCHTUNE_CACHE_DIR"] = project / name;
    ASSERT_TRUE(ends_with(header(project, {"--embed"}, name + std::string(".hpp")), 0, {}));
  }
  EXPECT_TRUE(read_file(project / "a.hpp") == read_file(project / "b.hpp"));
}

}  // namespace
}  // namespace lt::testing
