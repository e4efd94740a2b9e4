#include <gmock/gmock.h>

#include <algorithm>
#include <limits>
#include <set>

#include "tests/support/errors.hpp"
#include "tests/support/spaces.hpp"
#include "tuner/search/strategy.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

// Some points fail, and many tie.
Outcome measure(const Point& point) {
  const std::uint32_t sum = std::accumulate(point.begin(), point.end(), 0U);
  if (sum % 5 == 4) return {point, std::nullopt};
  return {point, 10.0 + sum % 7};
}

// Tells the pending points in a scrambled order, and returns what was asked for.
std::vector<Point> drive(Strategy& strategy, std::size_t budget, std::size_t in_flight) {
  std::vector<Point> asked;
  std::vector<Point> pending;
  std::mt19937_64 random(in_flight);
  while (asked.size() < budget) {
    const std::optional<Point> point = strategy.ask();
    if (!point) break;
    asked.push_back(*point);
    pending.push_back(*point);
    if (pending.size() < in_flight) continue;
    std::swap(pending[random_below(pending.size(), random)], pending.back());
    strategy.tell(measure(pending.back()));
    pending.pop_back();
  }
  return asked;
}

// 60 points, with every kind of value.
Space mixed_space() {
  const auto shape = [](std::int64_t x, std::int64_t y) { return Value{integers("", {x, y, 1}).values}; };
  return {{{"block", {shape(32, 1), shape(16, 16), shape(96, 2)}},
           {"layout", {{std::string("rows")}, {std::string("columns")}, {std::int64_t{3}}}},
           {"scale", {{-0.5}, {0.0}, {std::numeric_limits<double>::infinity()}, {1e300}}},
           integers("fixed", {7}),
           {"cached", {{false}, {true}}}},
          {{"", {0, 4}, [](const Point& point) { return point[0] != 1 || point[4] == 0; }}}};
}

void expect_distinct_and_valid(const std::vector<Point>& points, std::size_t count, const Space& space) {
  EXPECT_EQ(points.size(), count);
  EXPECT_EQ(std::set(points.begin(), points.end()).size(), count);
  EXPECT_TRUE(std::ranges::all_of(points, [&](const Point& point) { return space.contains(point); }));
}

class EveryStrategy : public ::testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Strategy> make(const Space& space, const SearchOptions& options) {
    return make_strategy(GetParam(), space, options);
  }
};

TEST_P(EveryStrategy, ProposesEachPointOnceWithAnyNumberInFlight) {
  const Space space = mixed_space();
  for (const std::size_t in_flight : {1U, 16U, 100U})
    expect_distinct_and_valid(drive(*make(space, {.in_flight = in_flight}), 100, in_flight), 60, space);
}

TEST_P(EveryStrategy, CoversSpacesOfOnePointAndOfNone) {
  for (const std::vector<int>& sizes : std::vector<std::vector<int>>{{}, {1, 1}, {2, 0}}) {
    const Space space(counting_dimensions(sizes), {});
    expect_distinct_and_valid(drive(*make(space, {}), 5, 1), *space.count(), space);
  }
}

TEST_P(EveryStrategy, ResumesWithoutRepeatingWhatItWasTold) {
  const Space space = mixed_space();
  std::vector<Point> points = drive(*make_strategy("random", space, {}), 25, 1);
  const auto resumed = make(space, {});
  for (const Point& point : points) resumed->tell(measure(point));
  resumed->tell(measure(points.front()));
  std::ranges::copy(drive(*resumed, 100, 4), std::back_inserter(points));
  expect_distinct_and_valid(points, 60, space);
}

TEST_P(EveryStrategy, GoesOnWhenEveryPointFails) {
  const Space space = mixed_space();
  const auto strategy = make(space, {});
  std::vector<Point> points;
  while (const std::optional<Point> point = strategy->ask()) {
    points.push_back(*point);
    strategy->tell({*point, std::nullopt});
    EXPECT_FALSE(strategy->settled());
  }
  expect_distinct_and_valid(points, 60, space);
}

TEST_P(EveryStrategy, IgnoresHintsThatAreNotInTheSpace) {
  const Space space = mixed_space();
  const std::vector<Outcome> hints{{{1, 0, 0, 0, 1}, 1}, {{9, 9}, 2}, {*space.first(), 3}, {*space.first(), {}}};
  expect_distinct_and_valid(drive(*make(space, {.hints = hints}), 100, 2), 60, space);
}

TEST_P(EveryStrategy, RepeatsItselfForTheSameSeedOnly) {
  const Space space(counting_dimensions({8, 8, 8, 8}), {});
  const auto run = [&](std::uint64_t seed) { return drive(*make(space, {seed, 50, 4}), 50, 4); };
  EXPECT_EQ(run(1), run(1));
  EXPECT_EQ(run(1) == run(2), GetParam() == "exhaustive");
}

TEST_P(EveryStrategy, SearchesASpaceTooLargeToList) {
  const Space space(counting_dimensions(std::vector(24, 10)), {sum_is(9, 3)});
  expect_distinct_and_valid(drive(*make(space, {.budget = 40}), 40, 4), 40, space);
}

INSTANTIATE_TEST_SUITE_P(, EveryStrategy, ::testing::ValuesIn(strategy_names()), [](const auto& one) {
  std::string name = one.param;
  std::ranges::replace(name, ':', '_');
  return name;
});

TEST(Strategy, NamesTheNearestToAnUnknownName) {
  const Space space({}, {});
  EXPECT_THAT(error_of([&] { make_strategy("bays", space, {}); }), HasSubstr("did you mean 'bayes'?"));
  EXPECT_THAT(error_of([&] { default_budget("genetic", space); }), HasSubstr("choose from auto, bayes"));
}

TEST(Strategy, AutoIsExhaustiveJustWhereTheBudgetCoversTheSpace) {
  const Space space = mixed_space();
  const auto run = [&](const char* name, std::size_t budget) {
    return drive(*make_strategy(name, space, {.budget = budget}), budget, 1);
  };
  EXPECT_EQ(run("auto", 60), run("exhaustive", 60));
  EXPECT_EQ(run("auto", 59), run("bayes", 59));
}

TEST(Strategy, DefaultBudgetCoversASmallSpaceAndGrowsSlowly) {
  EXPECT_EQ(default_budget("auto", Space(counting_dimensions({30, 10}), {})), 300);
  const Space million(counting_dimensions({1000, 1000}), {});
  EXPECT_EQ(default_budget("auto", million), 600);
  EXPECT_EQ(default_budget("exhaustive", million), 1'000'000);
}

}  // namespace
}  // namespace lt::testing
