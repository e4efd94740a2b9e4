#include <gtest/gtest.h>

#include <vector>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

TEST(Text, JoinsEvenEmptyItems) { EXPECT_EQ(join(std::vector<std::string>{"", "a", "b"}, ", "), ", a, b"); }

TEST(Text, EscapesQuotesBackslashesAndControlCharacters) { EXPECT_EQ(in_quotes("µ\"\\\n"), R"("µ\"\\\u000a")"); }

TEST(Text, SuggestsOnlyANearWord) {
  const std::vector<std::string> known{"grid", "threads", "n"};
  EXPECT_EQ(did_you_mean("thread", known), "; did you mean 'threads'?");
  EXPECT_EQ(did_you_mean("GIRD", known), "; did you mean 'grid'?");
  EXPECT_EQ(did_you_mean("block", known), "");
  EXPECT_EQ(did_you_mean("m", known), "");
}

TEST(Text, CountsWithCommasAndPlurals) {
  EXPECT_EQ(counted(1, "config"), "1 config");
  EXPECT_EQ(counted(100, "config"), "100 configs");
  EXPECT_EQ(counted(1'234'567, "config"), "1,234,567 configs");
}

TEST(Text, PicksAUnitThatSuitsTheAmount) {
  EXPECT_EQ(time_text(48.24), "48.2 µs");
  EXPECT_EQ(time_text(12'200), "12.20 ms");
  EXPECT_EQ(time_text(2.5e6), "2.50 s");
  EXPECT_EQ(bytes_text(512), "512 B");
  EXPECT_EQ(bytes_text(49'152), "48 KiB");
  EXPECT_EQ(bytes_text(3U << 29), "1.5 GiB");
}

}  // namespace
}  // namespace lt
