#include "tuner/measure/verify/tolerance.hpp"

#include <gmock/gmock.h>

namespace lt {
namespace {

constexpr Scalar f32 = Scalar::float32;

// An array that a launch changed from end to end, to `count` times each `number`.
OutputArray array_of(const std::map<double, harness::Bits>& numbers, bool is_pool = false) {
  harness::ExponentHistogram launch{.inverse_first_changed = ~0ULL};
  for (const auto& [number, count] : numbers) {
    launch.exponents[1][std::ilogb(number) + 1023] += count;
    launch.end_of_changed += count;
  }
  return describe_array({0, static_cast<long long>(launch.end_of_changed)}, launch, f32, is_pool,
                        [&](harness::Range) { return launch; });
}

TEST(Tolerances, JudgeSmallNumbersByTheMedian) {
  const harness::Limits limits = limits_for(array_of({{0.001, 5}, {100, 90}, {5000, 5}}), {}, f32, f32);
  EXPECT_DOUBLE_EQ(limits.rtol, 1e-4);
  EXPECT_DOUBLE_EQ(limits.atol, 128e-4);
}

TEST(Tolerances, AreNotWidenedByMarkersThatFillMostOfAnArray) {
  EXPECT_DOUBLE_EQ(array_of({{1.5, 20}, {1e30, 80}}).magnitude, 32);
}

TEST(Tolerances, FollowTheCoarserOfTwoTypes) {
  EXPECT_DOUBLE_EQ(limits_for({}, {}, Scalar::bfloat16, Scalar::float64).rtol, 3e-2);
}

TEST(Tolerances, ThatAreRelativeLoosenNeitherIntegersNorInputs) {
  EXPECT_EQ(limits_for({}, {.rtol = 0.1}, Scalar::int32, Scalar::int32).rtol, 0);
  EXPECT_EQ(limits_for({.is_input = true}, {.rtol = 0.1}, f32, f32).rtol, 0);
  EXPECT_EQ(limits_for({}, {.atol = 2}, Scalar::int32, Scalar::int32).atol, 2);
}

TEST(Tolerances, AllowFp8OneStep) {
  constexpr Scalar fp8 = Scalar::float8_e4m3;
  const harness::Limits limits = limits_for({.magnitude = 1}, {}, fp8, fp8);
  EXPECT_GE(limits.atol + limits.rtol, 0.125);
  EXPECT_LT(limits.atol + limits.rtol, 0.25);
  EXPECT_EQ(limits_for({.is_input = true}, {}, fp8, fp8).atol, 0);
  EXPECT_FALSE(allowed_rounding({.magnitude = 1}, fp8, 0.5));
}

TEST(Tolerances, ShrinkToASmallUpdateInPlace) {
  const harness::Limits limits = limits_for({.magnitude = 1, .largest_update = 8e-6}, {}, f32, f32);
  EXPECT_DOUBLE_EQ(limits.atol, 1e-6);
  EXPECT_DOUBLE_EQ(limits.rtol, 0x1p-23);
}

TEST(Tolerances, TellIntegersInAPoolFromFloatsThatFadeToZero) {
  EXPECT_TRUE(array_of({{1e-42, 50}, {1, 50}}, true).holds_integers);
  EXPECT_FALSE(array_of({{1e-42, 50}, {1e-25, 1}, {1, 50}}, true).holds_integers);
  EXPECT_FALSE(array_of({{1e-42, 50}, {1, 50}}, false).holds_integers);
}

TEST(Tolerances, AllowForAtomicsButNotForARace) {
  EXPECT_EQ(allowed_rounding({.magnitude = 1}, f32, 0x1p-12), 0x1p-9);
  EXPECT_EQ(allowed_rounding({.magnitude = 1}, f32, 0.01), std::nullopt);
}

TEST(Folds, OfPartialSumsShowOneMissingBlock) {
  const harness::Limits limits{.rtol = 1e-4};
  const double norm = 100 * std::sqrt(1e5);  // of 100,000 partial sums of 100
  EXPECT_TRUE(folds_agree(Compare::sum, 1e7 - 1, 1e7, limits, {}, norm));
  EXPECT_FALSE(folds_agree(Compare::sum, 1e7 - 100, 1e7, limits, {}, norm));
  EXPECT_TRUE(folds_agree(Compare::sum, 1e7 - 100, 1e7, limits, {.rtol = 1e-4}, norm));
}

TEST(Folds, OfThirtyTwoBitIntegersWrapAsTheirTotalWould) {
  EXPECT_EQ(fold_of(Compare::sum, {.integer_sum = (1ULL << 32) + 7}, Scalar::uint32), 7);
  EXPECT_EQ(fold_of(Compare::sum, {.integer_sum = (1ULL << 32) - 7}, Scalar::int32), -7);
}

}  // namespace
}  // namespace lt
