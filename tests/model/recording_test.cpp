#include <gmock/gmock.h>

#include "tests/support/spaces.hpp"
#include "tuner/model/space/recording.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;

RecordedConfig config(std::int64_t tile, std::int64_t rows, std::optional<double> time_us) {
  return {{{"tile", {tile}}, {"rows", {rows}}}, time_us};
}

TEST(Recording, SortsValuesAndKeepsTheFirstOfEachRowInOrder) {
  const Recording recording = make_recording({config(16, 1, 3), config(2, 1, {}), config(16, 1, 9), config(4, 2, 1)});
  EXPECT_EQ(recording.dimensions[0].values, integers("tile", {2, 4, 16}).values);
  EXPECT_THAT(recording.rows,
              ElementsAre(FieldsAre(Point{2, 0}, 3), FieldsAre(Point{0, 0}, std::nullopt), FieldsAre(Point{1, 1}, 1)));
  EXPECT_EQ(space_of(recording).count(), 3);
}

TEST(Recording, TellsAnAbsentParameterFromAPresentOne) {
  const Recording recording = make_recording({{{{"tile", {std::int64_t{1}}}}, 5}, config(1, 1, 6)});
  EXPECT_THAT(recording.rows, ElementsAre(FieldsAre(Point{0, 0}, 5), FieldsAre(Point{0, 1}, 6)));
}

TEST(Hints, MatchByNameAndValueAndDropInvalidRows) {
  const Condition not_both{"", {0, 1}, [](const Point& point) { return point != Point{1, 1}; }};
  const Space space({integers("rows", {2, 1}), integers("tile", {8, 4})}, {not_both});
  EXPECT_THAT(hints_for(space, make_recording({config(4, 2, 1), config(4, 1, 2), config(8, 1, {})})),
              ElementsAre(FieldsAre(Point{0, 1}, 1), FieldsAre(Point{1, 0}, std::nullopt)));
}

TEST(Hints, TakeTheFastestOverAParameterThatTheSpaceLacks) {
  const Space space({integers("tile", {4})}, {});
  EXPECT_THAT(hints_for(space, make_recording({config(4, 1, {}), config(4, 2, 7), config(4, 3, 5)})),
              ElementsAre(FieldsAre(Point{0}, 5)));
}

TEST(Hints, GiveAValidValueToAParameterThatTheRecordingLacks) {
  const Condition equal{"", {0, 1}, [](const Point& point) { return point[0] == point[1]; }};
  const Space space({integers("tile", {1, 2, 4}), integers("unroll", {1, 2, 4})}, {equal});
  EXPECT_THAT(hints_for(space, make_recording({config(4, 1, 5)})), ElementsAre(FieldsAre(Point{2, 2}, 5)));
}

TEST(Hints, MoveToTheNearestValueUnlessARowIsThereAlready) {
  const Space space({integers("tile", {2, 16})}, {});
  EXPECT_THAT(hints_for(space, make_recording({config(3, 1, 1), config(2, 1, 8), config(12, 1, 4)})),
              ElementsAre(FieldsAre(Point{0}, 8), FieldsAre(Point{1}, 4)));
}

TEST(Hints, ReadANumberAsTheBooleanThatItStandsFor) {
  const Space space({{"tile", {{true}, {false}}}}, {});
  EXPECT_THAT(hints_for(space, make_recording({config(0, 1, 2)})), ElementsAre(FieldsAre(Point{1}, 2)));
}

TEST(Hints, AreNoneFromAnotherKernel) {
  EXPECT_THAT(hints_for(Space({integers("unroll", {1, 2})}, {}), make_recording({config(1, 1, 1)})), IsEmpty());
}

}  // namespace
}  // namespace lt::testing
