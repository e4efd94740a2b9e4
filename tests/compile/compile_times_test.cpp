#include "tuner/compile/compile_times.hpp"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace lt
