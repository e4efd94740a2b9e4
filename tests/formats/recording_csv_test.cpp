#include <gmock/gmock.h>

#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"
#include "tuner/formats/recording_csv.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::StartsWith;

TEST(RecordingCsv, ReadsParametersAndTimesInFileOrder) {
  const Scratch scratch;
  const Recording recording =
      read_recording_csv(scratch.write("r.csv", "tile,status,time_ms,compile_ms\n8,ok,1.5,900\n2,crashed,,800\n"));
  ASSERT_EQ(recording.dimensions.size(), 1);
  EXPECT_THAT(recording.rows, ElementsAre(FieldsAre(Point{1}, 1500), FieldsAre(Point{0}, std::nullopt)));
}

TEST(RecordingCsv, TakesWhatASpreadsheetWrites) {
  const Recording recording = parse_recording_csv(
      "\xEF\xBB\xBF\"a\", b ,c,d,e,status,time_ms\r\n\r\n,,,,,,\r\n"
      "-1, 0.5 ,True,\"x,\"\"y\"\"\",\"[32, 4]\",\"ok\",2",
      "r.csv");
  Bindings row;
  for (const Dimension& dimension : recording.dimensions) row.push_back({dimension.name, dimension.values.at(0)});
  EXPECT_EQ(to_string(row), R"(a=-1 b=0.5 c=true d="x,\"y\"" e=[32, 4])");
  EXPECT_EQ(recording.dimensions.back().values[0].get_if<List>()->size(), 2);
  EXPECT_THAT(recording.rows, ElementsAre(FieldsAre(Point(5), 2000)));
}

TEST(RecordingCsv, TakesAnyLineEndAndAnyCaseOfItsOwnWords) {
  const Recording recording = parse_recording_csv("a,Status,TIME_MS\rTRUE,OK,1\r\nFALSE,ok,2\n", "r.csv");
  EXPECT_THAT(recording.dimensions.at(0).values, ElementsAre(Value{false}, Value{true}));
  EXPECT_THAT(recording.rows, ElementsAre(FieldsAre(Point{1}, 1000), FieldsAre(Point{0}, 2000)));
}

TEST(RecordingCsv, TakesSemicolonsTabsAndDecimalCommas) {
  for (const std::string text : {"a;b;status;time_ms\n0.5;x,y;ok;1.25\n", "a\tb\tstatus\ttime_ms\n0.5\tx,y\tok\t1.25\n",
                                 "\"a\";\"b\";\"status\";\"time_ms\"\n0,5;x,y;ok;1,250\n"}) {
    const Recording recording = parse_recording_csv(text, "r.csv");
    EXPECT_THAT(recording.dimensions.at(0).values, ElementsAre(Value{0.5})) << text;
    EXPECT_THAT(recording.dimensions.at(1).values, ElementsAre(Value{std::string("x,y")})) << text;
    EXPECT_THAT(recording.rows, ElementsAre(FieldsAre(Point(2), 1250))) << text;
  }
}

TEST(RecordingCsv, SkipsWhatStandsAboveTheHeaderAndTakesKernelTunersWordForOk) {
  for (const std::string text : {"# from an A100, status: done\r\n#\r\na,status,time_ms\r\n1,ok,2\r\n",
                                 "sep=;\na;status;time_ms\n1;Correct;2\n", "# a,status,time_ms\n1,ok,2\n"})
    EXPECT_THAT(parse_recording_csv(text, "r.csv").rows, ElementsAre(FieldsAre(Point(1), 2000))) << text;
}

TEST(RecordingCsv, TakesCommasOnlyBetweenThousands) {
  EXPECT_EQ(parse_csv_value("1,048,576"), Value{1 << 20});
  for (const std::string text : {"16,16", ",128", "1024,128"}) EXPECT_EQ(parse_csv_value(text), Value{text});
}

TEST(RecordingCsv, SaysWhereAndWhatIsWrong) {
  const std::string header = "a,status,time_ms\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n", "r.csv: the recording is empty"},
      {header, "r.csv: the recording has a header but no rows"},
      {"a;status;time_ms\n1;ok;1,024\n", "r.csv:2: the comma in '1,024' may be a decimal one"},
      {"a;status;time_ms\n0.5;ok;1\n1;ok;1,5\n", "r.csv:3: '1,5' has a decimal comma, but '0.5' on line 2 has a point"},
      {header + "1,ok,1,5\n", "r.csv:2: this row has 4 fields, but the header has 3; if a number has a decimal comma"},
      {"\xff\xfe", "r.csv: this is UTF-16"},
      {"# note\r\n" + header + "1,ok\n", "r.csv:3: this row has 2 fields"},
      {"a,time_ms\n", "r.csv:1: no column 'status'"},
      {"a,status\n", "r.csv:1: no column 'time_ms'"},
      {"time_ms,status\n", "r.csv:1: 'time_ms' is among the parameters"},
      {"a,a,status,time_ms\n", "r.csv:1: two columns are named 'a'"},
      {",status,time_ms\n", "r.csv:1: column 1 has no name"},
      {header + "\n1,ok\n", "r.csv:3: this row has 2 fields, but the header has 3"},
      {header + "1,,1\n", "r.csv:2: 'status' is empty"},
      {header + "1,ok,\n", "r.csv:2: 'time_ms' is \"\""},
      {header + "1,ok,nan\n", "r.csv:2: 'time_ms' is \"nan\""},
      {header + "\"x\ny\",ok,1\n2,ok,-1\n", "r.csv:4: 'time_ms' is \"-1\""},
      {header + "\"1,ok,1\n", "r.csv:2: a quote is never closed"},
      {header + "\"1\"2,ok,1\n", "r.csv:2: text follows a closing quote"},
      {header + "1,ok,1\n2,ok,1\n1,wrong,\n", "r.csv:4: line 2 already records a=1"},
  };
  for (const auto& one : cases)
    EXPECT_THAT(error_of([&] { parse_recording_csv(one.first, "r.csv"); }), StartsWith(one.second));
}

}  // namespace
}  // namespace lt::testing
