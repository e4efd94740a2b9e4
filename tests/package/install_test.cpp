#include <sstream>

#include "tests/package/consumer.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// Replays a journal, so the library must find NVRTC, and the program to compile with.
constexpr std::string_view library_user = R"(#include <cstdio>
  #include <launchtune/launchtune.hpp>
  int main(int, char** paths) {
    try {
      launchtune::Spec::load("absent.toml");
    } catch (const launchtune::Error&) {
      const auto result = launchtune::tune(launchtune::Spec::load(paths[1]), {.replay = paths[2]});
      std::printf("%u", result.best().at(0).config.block.x);
    }
  })";

constexpr std::string_view both_programs = R"(
  add_executable(app main.cpp)
  launchtune_add_header(app RESULT "my results/scale.tuned.toml")
  add_executable(library_user library_user.cpp)
  target_link_libraries(library_user PRIVATE launchtune::launchtune))";

class Shipping : public ::testing::Test {
 protected:
  Shipping() {
    app.make_result();
    app.write("my app/library_user.cpp", library_user);
  }

  // With an empty cache, and no help from the environment in finding a library or a program.
  std::string run_bare(Command command) const {
    std::filesystem::remove_all(app / "cache");
    command.insert(command.begin(), {"env", "-i", "LAUNCHTUNE_CACHE_DIR=" + (app / "cache").string()});
    return output_of(command);
  }

  std::string replayed_by(const Path& program) const {
    return run_bare({program, app / "spec.toml", app / "my app/my results/scale.trials.jsonl"});
  }

  void expect_both_programs_to_work() const {
    app.build();
    EXPECT_EQ(run_bare({app.built() / "app"}), "256");
    EXPECT_EQ(replayed_by(app.built() / "library_user"), "256");
  }

  Path packed(const std::string& generator) const {
    const Path folder = app / "packages";
    output_of({"cpack", "--config", build_folder() / "CPackConfig.cmake", "-G", generator, "-B", folder});
    for (const Path& file : std::filesystem::directory_iterator(folder)) {
      if (is_regular_file(file)) return file;
    }
    fail(Cause::failed, "cpack made no package");
  }

  Consumer app;
};

TEST_F(Shipping, TheArchiveWorksWhereverItIsUnpacked) {
  create_directory(app.prefix());
  output_of({"tar", "-xf", packed("TGZ"), "--strip-components=1", "-C", app.prefix()});
  for (const Path& file : std::filesystem::recursive_directory_iterator(app.prefix())) {
    if (!is_regular_file(file)) continue;
    for (const Path& folder : {source_folder(), build_folder()})
      EXPECT_EQ(times_said(read_file(file), folder.string() + "/"), 0) << file << " names " << folder;
  }
  EXPECT_TRUE(exists(app.prefix() / "share/doc/launchtune/LICENSE"));
  lend_fetched_toolkit(app.prefix());

  const Path program = app.prefix() / "bin/launchtune";
  const Path configs = source_folder() / "configs";
  EXPECT_THAT(run_bare({program, "tune", configs / "sketch.toml", "--replay", configs / "sketch.recorded.jsonl", "-o",
                        app / "sketch.tuned.toml"}),
              HasSubstr("faster than the default"));
  app.write("kernel.cu", "#include <cuda_fp16.h>\n#include <cuda/std/cstdint>\n__global__ void scale(half*, int) {}");
  EXPECT_THAT(run_bare({program, "check", app.write("headers.toml", spec_with("")), "--arch", "sm_90", "--json"}),
              HasSubstr("registers"));

  EXPECT_TRUE(ends_with(app.configure("find_package(launchtune 999 REQUIRED)"), 1, {LAUNCHTUNE_VERSION}));
  const std::string body = fmt::format("find_package(launchtune {} REQUIRED){}", LAUNCHTUNE_VERSION, both_programs);
  ASSERT_TRUE(ends_with(app.configure(body), 0, {}));
  expect_both_programs_to_work();
}

TEST_F(Shipping, PkgConfigGivesAllThatAProgramNeedsAfterTheTreeHasMoved) {
  app.install();
  rename(app.prefix(), app / "moved");
  const std::string script = R"(cd "$0" && export PKG_CONFIG_PATH="$0/moved/lib/pkgconfig" &&
    c++ -std=c++20 "my app/library_user.cpp" $(pkg-config --cflags --libs launchtune) \
      -Wl,-rpath,$(pkg-config --variable=libdir launchtune) -o library_user &&
    $(pkg-config --variable=launchtune launchtune) --version)";
  EXPECT_EQ(output_of({"sh", "-c", script, app.path()}), "launchtune " LAUNCHTUNE_VERSION "\n");
  EXPECT_EQ(replayed_by(app / "library_user"), "256");
}

TEST_F(Shipping, TheDebianPackageNamesWhatItNeeds) {
  if (!exists(Path("/etc/debian_version"))) GTEST_SKIP() << "this is not Debian or Ubuntu";
  const Path package = packed("DEB");
  EXPECT_THAT(
      output_of({"dpkg-deb", "--field", package, "Depends"}),
      AllOf(HasSubstr("libnlopt"), HasSubstr("libtomlplusplus"), HasSubstr("libstdc++"), Not(HasSubstr("-dev"))));
  EXPECT_THAT(output_of({"dpkg-deb", "--field", package, "Recommends"}), HasSubstr("cuda-nvrtc-"));
  output_of({"dpkg-deb", "--extract", package, app / "root"});
  lend_fetched_toolkit(app / "root/usr");
  EXPECT_EQ(run_bare({app / "root/usr/bin/launchtune", "--version"}), "launchtune " LAUNCHTUNE_VERSION "\n");
}

TEST_F(Shipping, FetchContentGivesTheSameTargetsAndFunction) {
  // The files as they are now, committed or not.
  const Path repository = app / "launchtune";
  create_directory(repository);
  for (const char* part : {"CMakeLists.txt", "cmake", "drivers", "tuner"})
    copy(source_folder() / part, repository / part, std::filesystem::copy_options::recursive);
  output_of({"sh", "-c", R"(cd "$0" && git init -q && git add . && git tag fetched $(
    git -c user.name=test -c user.email=test@example.com commit-tree -m All $(git write-tree)))",
             repository});

  // Make compiles in BINARY_DIR. With that where bootstrap has it, ccache sees the commands that it has seen before.
  const std::string body = fmt::format(R"(include(FetchContent)
    FetchContent_Declare(launchtune GIT_REPOSITORY "file://{}" GIT_TAG fetched PATCH_COMMAND mkdir -p build
                         SOURCE_DIR "${{CMAKE_BINARY_DIR}}/fetched" BINARY_DIR "${{CMAKE_BINARY_DIR}}/fetched/build")
    FetchContent_MakeAvailable(launchtune){})",
                                       repository.string(), both_programs);
  ASSERT_TRUE(ends_with(app.configure(body, "Unix Makefiles"), 0, {}));
  expect_both_programs_to_work();
  EXPECT_THAT(app.build("help"), AllOf(HasSubstr("tune_scale"), Not(HasSubstr("_tests")), Not(HasSubstr("package"))));
}

TEST(Library, ExportsOnlyItsPublicInterface) {
  std::istringstream symbols(output_of(
      {"nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", build_folder() / "lib/liblaunchtune.so"}));
  std::size_t seen = 0;
  for (std::string symbol; std::getline(symbols, symbol); ++seen) {
    EXPECT_THAT(symbol, ContainsRegex("^((typeinfo|typeinfo name|vtable) for )?launchtune(::|_)"));
    EXPECT_THAT(symbol, Not(ContainsRegex("\\blt::|launchtune::detail::\\w+::")));
  }
  EXPECT_GT(seen, 0);
}

}  // namespace
}  // namespace lt::testing
