#include <gmock/gmock.h>

#include <thread>

#include "drivers/system/process.hpp"
#include "tests/support/errors.hpp"

namespace lt::testing {
namespace {

using ::testing::FieldsAre;
using ::testing::HasSubstr;

// A child's channel is its descriptor 3.
Command script(const std::string& text) { return {"sh", "-c", text}; }

TEST(Process, GivesAProgramsStatusAndBothItsOutputs) {
  EXPECT_THAT(run_program(script("echo out; echo err >&2; exit 7")), FieldsAre(7, "out\n", "err\n"));
  EXPECT_EQ(run_program(script("kill -TERM $$")).exit_status, 143);
}

TEST(Process, PassesArgumentsUntouched) {
  EXPECT_EQ(run_program({"printf", "%s|", "a b", "$HOME", ""}).out, "a b|$HOME||");
}

TEST(Process, NamesAProgramThatCannotStart) {
  EXPECT_THAT(error_of([] { run_program({"launchtune-absent"}); }), HasSubstr("cannot start launchtune-absent"));
}

TEST(Process, CarriesWholeMessagesOfAnySizeInOrder) {
  Child echo(script("exec cat <&3 >&3"));
  EXPECT_FALSE(echo.channel().ready(Seconds(0)));
  const std::vector<std::string> messages{"first", "", std::string(3'000'000, '\0'), "last"};
  const std::jthread sender([&] {
    for (const std::string& message : messages) echo.channel().send(message);
  });
  for (const std::string& message : messages) EXPECT_TRUE(echo.channel().receive() == message);
}

TEST(Process, SaysHowAChildEnded) {
  Child stuck(script("exec sleep 600"));
  EXPECT_THAT(stuck.stop(), HasSubstr("signal 9"));

  Child failing(script("exit 5"));
  EXPECT_EQ(failing.channel().receive(), std::nullopt);
  EXPECT_FALSE(failing.channel().send("too late"));
  EXPECT_EQ(failing.stop(), "exit status 5");
}

TEST(Process, DropsAMessageThatIsCutShortOrAbsurdlyLong) {
  EXPECT_EQ(Child(script(R"(printf '\011\000\000\000half' >&3)")).channel().receive(), std::nullopt);
  EXPECT_EQ(Child(script(R"(printf '\377\377\377\377' >&3; exec sleep 600)")).channel().receive(), std::nullopt);
}

TEST(Process, StopsWhatAChildStartedToo) {
  Child child(script(R"(sleep 600 & printf '\000\000\000\000' >&3; wait)"));
  ASSERT_EQ(child.channel().receive(), "");
  child.stop();
  // The channel closes only when the last process that inherited it is gone.
  EXPECT_TRUE(child.channel().ready(Seconds(60)));
}

}  // namespace
}  // namespace lt::testing
