#include "tuner/program/capture/build_flags.hpp"

#include <gmock/gmock.h>

#include "tests/support/errors.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class NvccFlags : public ::testing::Test {
 protected:
  plugin::BuildFlags flags_of(const std::string& command) const {
    plugin::BuildFlags flags;
    plugin::add_build_flags(command, project.path(), {"--options"}, flags);
    return flags;
  }

  plugin::BuildFlags listed_in(const std::string& json) const {
    return plugin::read_compile_commands(project.write("build/compile_commands.json", json), kernel);
  }

  static std::string entry(const std::string& file, const std::string& flags) {
    return fmt::format(R"({{"directory": "/", "file": "{}", "command": "nvcc {}"}})", file, flags);
  }

  Scratch project;
  Path kernel = project.write("src/k.cu", "__global__ void k() {}");
};

TEST_F(NvccFlags, AreTakenInEverySpellingAndTheOthersIgnored) {
  for (const char* macro : {"-DN=2", "-D N=2", "-D=N=2", "--define-macro N=2", "--define-macro=N=2", "'-DN=2'"})
    EXPECT_THAT(flags_of(macro).options, ElementsAre("-DN=2")) << macro;
  EXPECT_THAT(flags_of("cd /x && nvcc -O3 -arch=sm_90 -use_fast_math -ftz false --fmad=true -G -g -UOLD -restrict "
                       "-Xcompiler -fPIC -maxrregcount 32 -c k.cu -o k.o > log")
                  .options,
              ElementsAre("--use_fast_math", "--ftz=false", "--fmad=true", "--device-debug", "-UOLD", "--restrict"));
}

TEST_F(NvccFlags, AreUnquotedButNeverExpanded) {
  EXPECT_THAT(flags_of(R"x(-DV=\"1.0\" "-DT=unsigned int" '-DS="a\n"' -DP=(1<<4) -DH=$HOME -DC=$(date) -DG=* \
                           -DE="\"\x")x")
                  .options,
              ElementsAre(R"(-DV="1.0")", "-DT=unsigned int", R"(-DS="a\n")", "-DP=(1<<4)", "-DH=$HOME", "-DC=$(date)",
                          "-DG=*", R"(-DE="\x)"));
}

TEST_F(NvccFlags, AreSplitAtCommasAsNvccDoes) {
  EXPECT_THAT(flags_of(R"(-DA=1,B '-DP=pair<int\,int>' '-DS="x,y"')").options,
              ElementsAre("-DA=1", "-DB", "-DP=pair<int,int>", R"(-DS="x,y")"));
  EXPECT_THAT(flags_of(R"(-Xptxas -v,-O2 --ptxas-options=-v -Xptxas "-v -dlcm cg")").options,
              ElementsAre("-Xptxas=-O2", "-Xptxas=-dlcm=cg"));
}

TEST_F(NvccFlags, NameOnlyAStandardThatNvrtcCanUse) {
  EXPECT_THAT(flags_of("-std=gnu++17 -std c++20 --std=c++03").options, ElementsAre("--std=c++17", "--std=c++20"));
}

TEST_F(NvccFlags, LeaveOutTheToolkitsFoldersAndMissingOnes) {
  project.write("cuda/include/cuda_runtime.h", "");
  project.write("cuda/include/cccl/cub.cuh", "");
  project.write("third party/a.h", "");
  EXPECT_THAT(
      flags_of("-Isrc,missing -isystem cuda/include -isystem=cuda/include/cccl -I 'src/../third party'").include,
      ElementsAre(project / "src", project / "third party"));
}

TEST_F(NvccFlags, ComeFromAnOptionsFileThatCannotNameAnother) {
  project.write("flags.rsp", "-Isrc\r\n-DA -optf flags.rsp\n");
  const plugin::BuildFlags flags = flags_of("--options-file flags.rsp -DB");
  EXPECT_THAT(flags.options, ElementsAre("-DA", "-DB"));
  EXPECT_THAT(flags.include, ElementsAre(project / "src"));
  EXPECT_THAT(error_of([&] { flags_of("-optf lost.rsp"); }), HasSubstr("lost.rsp"));
}

TEST_F(NvccFlags, AreRefusedWithAnOpenQuoteOrWithoutTheirValue) {
  EXPECT_THAT(error_of([&] { flags_of("-DA='b"); }), AllOf(HasSubstr("--options"), HasSubstr("never closed")));
  EXPECT_THAT(error_of([&] { flags_of("-DA -D"); }), HasSubstr("'-D' lacks its value"));
  EXPECT_THAT(error_of([&] { flags_of("--ftz= -G"); }), HasSubstr("'--ftz=' lacks its value"));
}

TEST_F(NvccFlags, ComeFromEachFormOfCompileCommands) {
  const std::string build = project / "build";
  for (const std::string& json :
       {std::string(R"([{"directory": ".", "file": "../src/k.cu", "command": "nvcc -DA=\\\"b\\\" -I../src"}])"),
        fmt::format(R"([{{"directory": "{}", "file": "{}", "arguments": ["nvcc", "-D", "A=\"b\"", "-I", "../src"],
                          "command": "nvcc -DOTHER", "output": "k.o"}}])",
                    build, kernel.string())}) {
    const plugin::BuildFlags flags = listed_in(json);
    EXPECT_THAT(flags.options, ElementsAre(R"(-DA="b")")) << json;
    EXPECT_THAT(flags.include, ElementsAre(project / "src"));
    EXPECT_EQ(flags.file, project / "build/compile_commands.json");
  }
}

TEST_F(NvccFlags, AreThoseOfTheSourcesFirstEntryInAFileOfAnyLength) {
  std::string others;
  for (int count = 0; count < 70'000; ++count) others += entry(project / "k.cu", "-DNAMESAKE") + ",";
  EXPECT_THAT(listed_in("[" + others + entry(kernel, "-DFIRST") + "," + entry(kernel, "-DSECOND") + "]").options,
              ElementsAre("-DFIRST"));
}

TEST_F(NvccFlags, AreRefusedFromAFileThatIsBrokenOrLacksTheSource) {
  for (const auto& [json, reason] :
       std::vector<std::pair<std::string, std::string>>{{"[]", "has no command for"},
                                                        {"", "not valid JSON"},
                                                        {"[" + entry(kernel, "-DA"), "not valid JSON"},
                                                        {entry(kernel, "-DA"), "not a list"},
                                                        {R"([{"file": "k.cu"}])", "directory"},
                                                        {R"([{"directory": "..", "file": "src/k.cu"}])", "command"},
                                                        {"[\n" + entry(kernel, "'-DA") + "]", "json:2"}}) {
    EXPECT_THAT(error_of([&, &text = json] { listed_in(text); }),
                AllOf(HasSubstr("compile_commands.json"), HasSubstr(reason)));
  }
}

TEST_F(NvccFlags, AreLookedForNearTheProgramFirstAndNotInAnotherProjectsFile) {
  const auto found = [&] { return plugin::find_build_flags(kernel, project / "release/bin/program").options; };
  project.write("release/bin/compile_commands.json", "not JSON");
  EXPECT_THAT(found(), IsEmpty());
  project.write("src/build/compile_commands.json", "[" + entry(kernel, "-DBY_SOURCE") + "]");
  EXPECT_THAT(found(), ElementsAre("-DBY_SOURCE"));
  project.write("release/compile_commands.json", "[" + entry(kernel, "-DBY_PROGRAM") + "]");
  EXPECT_THAT(found(), ElementsAre("-DBY_PROGRAM"));
}

TEST_F(NvccFlags, AreRefusedBeforeTheProgramRuns) {
  const auto run = [&](Words words) {
    words.insert(words.begin(), {"capture", "--kernel", "k", "-o", project / "captured"});
    words.insert(words.end(), {"--", "touch", project / "ran"});
    return launchtune(words);
  };
  const Path empty = project.write("empty.json", "[]");
  EXPECT_TRUE(ends_with(run({"--options=-DA"}), 2, {"--options", "needs --source"}));
  EXPECT_TRUE(ends_with(run({"--compile-commands", empty}), 2, {"--compile-commands", "needs --source"}));
  EXPECT_TRUE(ends_with(run({"--source", kernel, "--compile-commands", empty}), 2, {"has no command for"}));
  EXPECT_TRUE(ends_with(run({"--source", kernel, "--options", "-DA='b"}), 2, {"never closed"}));
  EXPECT_FALSE(exists(project / "ran"));
}

}  // namespace
}  // namespace lt::testing
