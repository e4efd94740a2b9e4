#include <gmock/gmock.h>
#include <launchtune/launchtune.hpp>

#include <csignal>

#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using Why = launchtune::Error::Cause;
using ::testing::HasSubstr;

std::pair<Why, std::string> failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const launchtune::Error& error) {
    return {error.cause(), error.what()};
  }
  return {Why::no_gpu, "(no error)"};
}

// The command line records a scripted run, and the library replays it with workers that it finds by itself.
class Library : public ::testing::Test {
 protected:
  void SetUp() override {
    setenv("LAUNCHTUNE_CACHE_DIR", (programs_folder() / "test-cache").c_str(), 1);
    project.script = {.time_us = "100 / tile", .fate = "'wrong' if n == 5 and stage == 'trial' else 'ok'"};
    project.tune({"-o", project / "recorded.toml", "--size", "n=[4096, 5]"});
  }

  launchtune::Spec spec() const { return launchtune::Spec::load(project / "spec.toml"); }

  Project project{"parameters.tile = [1, 2, 4]"};
  launchtune::Options options{.replay = project / "recorded.trials.jsonl"};
};

TEST_F(Library, TunesInSilenceAndWritesOnlyWhenToldTo) {
  std::vector<launchtune::Progress> steps;
  options.progress = [&](const launchtune::Progress& progress) { steps.push_back(progress); };
  std::signal(SIGINT, SIG_DFL);
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  const launchtune::Result result = launchtune::tune(spec(), options);
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(std::signal(SIGINT, SIG_DFL), SIG_DFL);

  const launchtune::Best& best = result.best().at(0);
  EXPECT_EQ(best.config.parameters.at("tile"), launchtune::Value(4));
  EXPECT_EQ(std::tuple(best.config.grid.x, best.time_us, best.default_us, best.faster),
            std::tuple(16U, 25.0, 100.0, true));
  EXPECT_EQ(steps.back().best, "block=256 tile=4");
  EXPECT_THAT(result.summary(), HasSubstr("4.00× faster"));
  EXPECT_FALSE(std::filesystem::exists(project / "spec.tuned.toml"));

  result.save(project / "spec.tuned.toml");
  result.save(project / "spec.tuned.toml");
  EXPECT_EQ(project.result().spec, "spec.toml");
  EXPECT_EQ(project.journal().size(), 1);
  EXPECT_EQ(project.trial("block=256 tile=2").time_us(), 50);
}

TEST_F(Library, TakesASpecAndItsSourceFromMemory) {
  const launchtune::Spec in_memory =
      launchtune::Spec::parse(read_file(project / "spec.toml"), read_file(project / "kernel.cu"));
  launchtune::tune(in_memory, options).save(project / "spec.tuned.toml");
  EXPECT_EQ(launchtune::Kernel(spec(), project / "spec.tuned.toml").warnings().size(), 1);  // that it was replayed
  EXPECT_TRUE(ends_with(testing::launchtune({"header", project / "spec.tuned.toml"}), 2, {"a spec in memory"}));
}

TEST_F(Library, FindsASpecsFilesAfterTheProgramChangesItsFolder) {
  const Path before = std::filesystem::current_path();
  std::filesystem::current_path(project.path());
  const launchtune::Spec relative = launchtune::Spec::load("spec.toml");
  std::filesystem::current_path(before);
  EXPECT_EQ(launchtune::tune(relative, options).best().size(), 1);
}

TEST_F(Library, StopsWhenCancelled) {
  std::size_t done = 0;
  options.progress = [&](const launchtune::Progress& progress) { done = progress.done; };
  options.cancelled = [&] { return done > 0; };
  EXPECT_EQ(failure_of([&] { launchtune::tune(spec(), options); }).first, Why::cancelled);
  EXPECT_LE(done, 2);
}

TEST_F(Library, KeepsTheWinnersOfOtherSizesWhenOneHasNone) {
  options.sizes = {{"n", "[4096, 5]"}};
  try {
    launchtune::tune(spec(), options);
    FAIL();
  } catch (const launchtune::NoWinner& failure) {
    EXPECT_THAT(failure.what(), HasSubstr("at n=5, no config is correct"));
    EXPECT_EQ(failure.result().best().size(), 1);
  }
}

TEST_F(Library, ThrowsOnlyItsOwnError) {
  const auto refuses = [](const std::function<void()>& action, const std::string& phrase) {
    const auto [cause, message] = failure_of(action);
    EXPECT_EQ(cause, Why::bad_input) << message;
    EXPECT_THAT(message, HasSubstr(phrase));
  };
  refuses([] { launchtune::Spec::load("absent.toml"); }, "absent.toml");
  refuses([] { launchtune::Spec::parse("[kernal]"); }, "did you mean 'kernel'");
  refuses([&] { launchtune::tune(spec(), {.budget = 0}); }, "budget");
  refuses([&] { launchtune::tune(spec(), {.sizes = {{"m", 1}}}); }, "no size 'm'");
  refuses([&] { launchtune::Kernel(spec(), project / "kernel.cu"); }, "kernel.cu");
  refuses([&] { launchtune::Kernel(spec(), project / "new.toml").select({}); }, "'n' is missing");
  refuses([&] { launchtune::Kernel(spec(), project / "new.toml").set_constant("c", "", 1); }, "no constant 'c'");
  options.progress = [](const launchtune::Progress&) { throw std::logic_error("mine"); };
  EXPECT_EQ(failure_of([&] { launchtune::tune(spec(), options); }), std::pair(Why::failed, std::string("mine")));
  options.progress = [](const launchtune::Progress&) {
    throw 1;
  };  // NOLINT(bugprone-std-exception-baseclass): as a caller may
  EXPECT_EQ(failure_of([&] { launchtune::tune(spec(), options); }).first, Why::failed);
}

TEST_F(Library, RefusesToSelectFromAStaleResult) {
  project.write("kernel.cu", "__global__ void scale(float* y, int n) { y[n] = tile; }");
  const launchtune::Kernel kernel(spec(), project / "recorded.toml");
  EXPECT_THAT(kernel.warnings(), ::testing::ElementsAre(HasSubstr("stale")));
  EXPECT_THAT(failure_of([&] { kernel.select({{"n", 4096}}); }).second, HasSubstr("launchtune tune"));
}

}  // namespace
}  // namespace lt::testing
