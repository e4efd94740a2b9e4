#include "tests/package/consumer.hpp"

namespace lt::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr std::string_view one_program = R"(find_package(launchtune REQUIRED)
  add_executable(app main.cpp)
  launchtune_add_header(app RESULT "my results/scale.tuned.toml"))";

class AddHeader : public ::testing::TestWithParam<std::string> {
 protected:
  AddHeader() { app.install(); }

  std::size_t headers_made() const { return times_said(app.build(), "Generating scale_tuned"); }
  std::string printed_by(std::string_view program) const { return output_of({app.built() / program}); }

  Consumer app;
};

INSTANTIATE_TEST_SUITE_P(Generator, AddHeader, ::testing::Values("Ninja", "Unix Makefiles"),
                         [](const auto& test) { return test.param.substr(test.param.find(' ') + 1); });

TEST_P(AddHeader, RegeneratesWhenAnInputChangesAndNotOtherwise) {
  app.make_result();
  ASSERT_TRUE(ends_with(app.configure(one_program, GetParam()), 0, {}));
  EXPECT_EQ(headers_made(), 1);
  EXPECT_EQ(printed_by("app"), "256");

  const auto add_a_line = [&](std::string_view file) { app.write(file, read_file(app / file) + "\n"); };
  for (const std::string_view input : std::initializer_list<std::string_view>{
           Consumer::result_file, "spec.toml", "my app/my kernels/scale.cu", "my app/my kernels/inner part.cuh"}) {
    add_a_line(input);
    EXPECT_EQ(headers_made(), 1) << input;
    EXPECT_EQ(headers_made(), 0) << input;
  }

  app.write("my app/my kernels/unused.cuh", "");
  for (const char* other : {"my app/main.cpp", "my app/CMakeLists.txt", "my app/my results/scale.trials.jsonl"})
    add_a_line(other);
  EXPECT_EQ(headers_made(), 0);
}

TEST_P(AddHeader, AStaleResultStopsTheBuildUntilItsTargetTunesAgain) {
  app.make_result();
  ASSERT_TRUE(ends_with(app.configure(one_program, GetParam()), 0, {}));
  app.build();

  // The include that goes away is still among the header's dependencies.
  std::filesystem::remove(app / "my app/my kernels/inner part.cuh");
  app.write("my app/my kernels/outer part.cuh", "constexpr float factor = 3;\n");
  app.set_rules("kernel.source = \"my app/my kernels/scale.cu\"\nlaunch.block = [128]");
  const ProcessOutput stale = run_program(app.build_command());
  EXPECT_NE(stale.exit_status, 0);
  EXPECT_THAT(stale.out + stale.err, HasSubstr("launchtune tune"));

  app.build("tune_scale");
  EXPECT_EQ(headers_made(), 1);
  EXPECT_EQ(printed_by("app"), "128");
  app.build();  // Make learns one build late that the include is gone
  EXPECT_EQ(headers_made(), 0);
}

TEST_P(AddHeader, OneResultServesSeveralTargetsEachInItsOwnWay) {
  app.make_result();
  app.write("my app/my kernels/inner part.cuh", "constexpr float factor = 3;\n");
  app.write("my app/more/named.cpp", R"(#include "scale_tuned.hpp"
    static_assert(my::names::warp_size == 32);
    int main() {})");
  app.write("my app/more/module.f90", "program module_user\n use tuned_scale\n print '(i0)', warp_size\nend program\n");
  app.write("my app/more/CMakeLists.txt", R"(add_executable(named named.cpp)
    launchtune_add_header(named RESULT "../my results/scale.tuned.toml" ALLOW_STALE NAMESPACE my::names MACROS sm_90)
    add_executable(module_user module.f90)
    launchtune_add_header(module_user RESULT "../my results/scale.tuned.toml" ALLOW_STALE LANGUAGE fortran))");
  const std::string_view body = R"(enable_language(Fortran)
    find_package(launchtune REQUIRED)
    add_library(tuned INTERFACE)
    launchtune_add_header(tuned RESULT "my results/scale.tuned.toml" ALLOW_STALE)
    add_executable(app main.cpp)
    target_link_libraries(app tuned)
    add_subdirectory(more))";
  ASSERT_TRUE(ends_with(app.configure(body, GetParam()), 0, {}));

  app.build("app");
  EXPECT_EQ(printed_by("app"), "256");
  EXPECT_EQ(headers_made(), 2);
  EXPECT_EQ(printed_by("more/module_user"), "32\n");
  EXPECT_EQ(times_said(app.build("help"), "tune_scale_for"), 0);
}

TEST(AddHeaderOnce, EmbedBringsTheDriverEvenThroughAStaticLibrary) {
  const Consumer app;
  app.install();
  app.make_result();
  app.write("my app/part/part.cpp", R"(#include "scale_tuned.hpp"
    int start(float* y) { return tuned::scale::launch(nullptr, {4096}, y, 4096); })");
  app.write("my app/part/CMakeLists.txt", R"(add_library(part STATIC part.cpp)
    target_link_libraries(part m)
    launchtune_add_header(part RESULT "../my results/scale.tuned.toml" EMBED))");
  app.write("my app/main.cpp", "int start(float*);\nint main() { return start(nullptr); }");
  const std::string_view body = R"(find_package(launchtune REQUIRED)
    add_subdirectory(part)
    add_executable(app main.cpp)
    target_link_libraries(app PRIVATE part))";
  ASSERT_TRUE(ends_with(app.configure(body), 0, {}));
  app.build();
  EXPECT_THAT(output_of({"readelf", "-d", app.built() / "app"}), HasSubstr("libcuda.so.1"));
}

TEST(AddHeaderOnce, TheTuneTargetMakesAResultThatDoesNotExistYet) {
  const Consumer app;
  app.install();
  app.write("my app/my results/scale.toml", spec_with(R"(kernel.source = "../my kernels/scale.cu")"));
  ASSERT_TRUE(ends_with(app.configure(one_program), 0, {"tune_scale"}));
  EXPECT_THAT(run_program(app.build_command()).out, ContainsRegex("scale.tuned.toml.*No such file"));
  app.build("tune_scale");
  app.build();
  EXPECT_EQ(output_of({app.built() / "app"}), "256");
}

TEST(AddHeaderOnce, TwoResultsOfOneNameEachGetATuneTarget) {
  const Consumer app;
  app.install();
  app.make_result();
  const auto write_spec = [&](std::string_view block) {
    return app.write("my app/odd \"é\".toml",
                     spec_with(fmt::format("kernel.source = 'my kernels/scale.cu'\nlaunch.block = [{}]", block)));
  };
  const Words first_run{"tune", write_spec("32"), "-o", app / "my app/scale.tuned.toml"};
  ASSERT_TRUE(ends_with(launchtune(first_run, app.scripted_environment()), 0, {}));
  write_spec("64");
  const std::string_view other =
      "\nadd_executable(other main.cpp)\nlaunchtune_add_header(other RESULT scale.tuned.toml)";
  ASSERT_TRUE(ends_with(app.configure(fmt::format("{}{}", one_program, other)), 0, {}));
  app.build("tune_scale_for_other");
  app.build();
  EXPECT_EQ(output_of({app.built() / "app"}), "256");
  EXPECT_EQ(output_of({app.built() / "other"}), "64");
}

TEST(AddHeaderOnce, NamesTheMistakeInItsArguments) {
  const Consumer app;
  app.install();
  app.write("my app/a.tuned.toml", "spec = 'a.toml'");
  app.write("my app/make.tuned.toml", "spec = '$(SHELL).toml'");
  app.write("my app/part/CMakeLists.txt", "add_library(part INTERFACE)");
  const std::map<std::string, std::string> mistakes{
      {"RESULT a.tuned.toml", "'RESULT' is not a target"},
      {"launchtune::launchtune RESULT a.tuned.toml", "is an alias, imported"},
      {"part RESULT a.tuned.toml", "call it in the folder"},
      {"app a.tuned.toml", "unknown argument 'a.tuned.toml'"},
      {"app EMBED", "RESULT is missing"},
      {"app RESULT a.tuned.toml NAMESPACE", "NAMESPACE needs a value"},
      {"app RESULT a.tuned.toml LANGUAGE c", "LANGUAGE is cpp or fortran"},
      {"app RESULT a.tuned.toml LANGUAGE Fortran EMBED", "EMBED and MACROS are for C++"},
      {"app RESULT a.tuned.toml LANGUAGE fortran", "needs Fortran among"},
      {"app RESULT a.tuned.toml)\nlaunchtune_add_header(app RESULT a.tuned.toml", "already has a_tuned.hpp"},
      {"app RESULT make.tuned.toml", "$(,"},
      {"app RESULT b.tuned.toml", "b.toml"},
      {"app RESULT ../spec.toml", "'spec'"}};
  for (const auto& [arguments, phrase] : mistakes) {
    const std::string body = fmt::format(
        "find_package(launchtune REQUIRED)\nadd_subdirectory(part)\nadd_executable(app main.cpp)\n"
        "launchtune_add_header({})",
        arguments);
    EXPECT_TRUE(ends_with(app.configure(body), 1, {phrase}));
  }
}

}  // namespace
}  // namespace lt::testing
