#include <gtest/gtest.h>

#include "tuner/compile/compile_times.hpp"

namespace lt {
namespace {

TEST(CompileTimes, RanksUnseenCombinationsByTheirTraitsAndUnseenTraitsFirst) {
  CompileTimes times;
  times.learn({"tile=1", "shared=0"}, 1);
  times.learn({"tile=2", "shared=0"}, 2);
  times.learn({"tile=1", "shared=1"}, 1.5);
  EXPECT_GT(times.length_of({"tile=2", "shared=1"}), times.length_of({"tile=2", "shared=0"}));
  EXPECT_GT(times.length_of({"tile=2", "shared=0"}), times.length_of({"tile=1", "shared=1"}));
  EXPECT_GT(times.length_of({"tile=8", "shared=0"}), times.length_of({"tile=2", "shared=1"}));
}

TEST(CompileTimes, DoesNotBlameATraitForTheCompanyThatItKept) {
  CompileTimes times;
  for (int i = 0; i < 10; ++i) {
    times.learn({"block=1", "tile=8"}, 8);
    times.learn({"block=2", "tile=1"}, 1.5);
    if (i < 4) times.learn({"block=1", "tile=1"}, 1);
  }
  EXPECT_GT(times.length_of({"block=1", "tile=8"}) - times.length_of({"block=2", "tile=1"}), 1.5);
  EXPECT_GT(times.length_of({"block=2", "tile=8"}), times.length_of({"block=1", "tile=1"}) + 1.8);
}

TEST(CompileTimes, StartsWithTheTraitsThatNoCompileHasYet) {
  CompileTimes times;
  times.note_start({"block=1", "tile=1"});
  EXPECT_GT(times.length_of({"block=2", "tile=2"}), times.length_of({"block=1", "tile=2"}));
}

}  // namespace
}  // namespace lt
