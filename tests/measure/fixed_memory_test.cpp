#include "tuner/measure/verify/fixed_memory.hpp"

#include <gmock/gmock.h>

namespace lt {
namespace {

TEST(FixedMemory, MapsEachGranuleOnceAndNoneBetweenBuffersThatLieApart) {
  const auto bytes_at = [](std::uint64_t address, std::int64_t count) {
    return Buffer{.scalar = Scalar::uint8, .count = count, .address = address};
  };
  EXPECT_THAT(
      granules_of(
          {bytes_at(990, 20), bytes_at(110, 10), {.count = 5}, bytes_at(120, 80), bytes_at(200, 1), bytes_at(500, 0)},
          100),
      ::testing::ElementsAre(cuda::Span{100, 200}, cuda::Span{900, 200}));
}

}  // namespace
}  // namespace lt
