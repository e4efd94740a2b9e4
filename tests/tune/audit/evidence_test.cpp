#include "tuner/tune/audit/evidence.hpp"

#include <gmock/gmock.h>

#include "tuner/tune/audit/cases.hpp"

namespace lt::testing {
namespace {

// Of 10,000 numbers near 1, `unequal` differ by `size`, and `net` more of them upwards than downwards.
std::optional<Bias> bias_where(Scalar scalar, double unequal, double net, double size,
                               const Tolerance& tolerance = {}) {
  const OutputDifference found{.buffer = "y",
                               .sum = net * size,
                               .outward_sum = net * size,
                               .sum_of_squares = unequal * size * size,
                               .unequal = static_cast<std::uint64_t>(unequal),
                               .unequal_magnitudes = unequal,
                               .all_magnitudes = 1e4};
  return bias_in({.differences = {found}}, {.buffers = {{.name = "y", .scalar = scalar}}}, tolerance);
}

TEST(Bias, IsOneDroppedTermInAThousandButNotRounding) {
  constexpr double last_place = 0x1p-8;
  EXPECT_EQ(bias_where(Scalar::bfloat16, 2560, -2560, last_place).value().direction, "y is too low");
  EXPECT_FALSE(bias_where(Scalar::bfloat16, 9000, -150, 8 * last_place)) << "large, and both ways";
  EXPECT_FALSE(bias_where(Scalar::bfloat16, 100, 100, last_place))
      << "one way, and from an error far below the last place";
}

TEST(Bias, ShowsInAFewNumbersWhereTheyAreFarOff) { EXPECT_TRUE(bias_where(Scalar::bfloat16, 100, -100, 0.025)); }

TEST(Bias, MayTakeAQuarterOfAStatedTolerance) {
  EXPECT_FALSE(bias_where(Scalar::float32, 1e4, 1e4, 2e-3, {.rtol = 1e-2}));
  EXPECT_TRUE(bias_where(Scalar::float32, 1e4, 1e4, 3e-3, {.rtol = 1e-2}));
  EXPECT_FALSE(bias_where(Scalar::float32, 1e4, 1e4, 2e-3, {.atol = 1e-2}));
}

TEST(Rounding, ExplainsNeitherFarMoreMismatchesNorAWriteOutsideTheOutputs) {
  const auto wrong = [](std::uint64_t mismatches, double largest) {
    return Measurement{.differences = {{"y", mismatches, largest}}};
  };
  const Arguments floats{.buffers = {{.name = "y"}}};
  EXPECT_FALSE(
      is_explained_by_rounding(wrong(1, 1), wrong(10, 1), {.buffers = {{.name = "y", .scalar = Scalar::int32}}}));
  EXPECT_TRUE(is_explained_by_rounding(wrong(30, 1), wrong(10, 1), floats));
  EXPECT_FALSE(is_explained_by_rounding(wrong(3000, 1), wrong(10, 1), floats));
  EXPECT_FALSE(is_explained_by_rounding(wrong(1, HUGE_VAL), wrong(10, HUGE_VAL), floats));
  EXPECT_FALSE(is_explained_by_rounding(wrong(0, 0), wrong(10, 1), floats));
}

TEST(LessWork, IsAShorterOutputUnlessOnlyPaddingIsMissing) {
  const auto launch = [](std::int64_t grid, std::int64_t block, Compare compare = Compare::each) {
    return Candidate{.launch = {{grid}, {block}},
                     .arguments = {.buffers = {{.name = "y", .count = grid * block, .compare = compare}}}};
  };
  const auto wrote = [](std::int64_t end) {
    return std::vector<OutputSummary>{{.buffer = "y", .end_of_changed = end}};
  };
  EXPECT_TRUE(shortened_output(launch(2, 992), launch(2, 1024), wrote(2048)));
  EXPECT_FALSE(shortened_output(launch(35, 32), launch(2, 1024), wrote(2048))) << "both cover 1,100 threads";
  EXPECT_FALSE(shortened_output(launch(2, 512), launch(2, 1024), wrote(1000))) << "the reference left the rest alone";
  EXPECT_FALSE(shortened_output(launch(2, 32, Compare::sum), launch(2, 1024, Compare::sum), wrote(2048)));
}

TEST(LessWork, IsNotAGainBesideBlocksThatEachHaveAFixedJob) {
  EXPECT_TRUE(gains_by_less_work(30, 100, 25));
  EXPECT_FALSE(gains_by_less_work(80, 100, 25));
  EXPECT_FALSE(gains_by_less_work(80, 100, 130));
}

TEST(OtherSizes, PassEveryTileEvenOneLongerThanTheSize) {
  const std::vector<std::int64_t> tiles = tiles_of({.parameters = {{"items", {std::int64_t{3}}}}, .block = {512}});
  const OtherSizes other = other_sizes_than(1000, tiles, 1);
  EXPECT_THAT(other.near, ::testing::IsSupersetOf({997, 1001, 513}));
  EXPECT_THAT(other.large, ::testing::ElementsAre(1537, 3006));
}

}  // namespace
}  // namespace lt::testing
