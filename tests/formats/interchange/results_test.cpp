// Other tuners' results, in and out.
#include <gmock/gmock.h>

#include "drivers/system/gzip.hpp"
#include "drivers/system/process.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"
#include "tuner/formats/interchange/results_export.hpp"
#include "tuner/formats/interchange/results_import.hpp"
#include "tuner/formats/journal_file.hpp"
#include "tuner/formats/recording_csv.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view cache = R"({"device_name": "Some GPU", "kernel_name": "k", "problem_size": [64, 1],
"tune_params_keys": ["block_size_x", "T"], "cache": {
"32,NaN": {"block_size_x": 32, "T": "NaN", "time": 2.0, "times": [4.0, 1.0, 1.0], "compile_time": 500, "GB/s": 7, "J": NaN, "timestamp": "2024-02-28 23:59:59.5+00:00"},
"64,µ": {"block_size_x": 64, "T": "µ\"", "time": 1.5, "timestamp": "2024-02-29 00:00:01+00:00"},
"96,a": {"block_size_x": 96, "T": "a", "time": "CompilationFailedConfig"},
"128,a": {"block_size_x": 128, "T": "a", "__error__": "InvalidConfig"},
"160,None": {"T": null, "time": 1e+20}}
})";

ImportedJournal imported(std::string_view bytes) { return import_results(JsonFile(bytes, "in.json")); }

std::string refusal(std::string_view bytes) {
  return error_of([&] { imported(bytes); });
}

std::string t4(std::string_view results, std::string_view metadata = R"("timeunit": "miliseconds")") {
  return fmt::format(R"({{"results": [{}], "metadata": {{{}}}}})", results, metadata);
}

// "ok 2000, compile_failed"
std::string outcomes(const Journal& journal) {
  return join(journal.at(0).entries, ", ", [](const Entry& entry) {
    const Trial& trial = entry.trial;
    return trial.ok() ? fmt::format("ok {:g}", trial.time_us()) : std::string(to_string(trial.measurement.status));
  });
}

std::string gzipped(std::string_view text) {
  const Scratch scratch;
  return run_program({"/bin/gzip", "-c", scratch.write("plain", text)}).out;
}

Trial trial(Config config, Measurement measurement) { return {std::move(config), std::move(measurement)}; }

TEST(Cache, KeepsItsOwnTimesAndItsFailures) {
  const auto [journal, warnings] = imported(cache);
  EXPECT_EQ(outcomes(journal), "ok 2000, ok 1500, compile_failed, skipped, launch_failed");
  EXPECT_THAT(warnings, IsEmpty());
  const lt::Run& run = journal.at(0);
  EXPECT_EQ(run.device.name + " " + run.kernel + " " + to_string(run.sizes), "Some GPU k problem_size_x=64");
  EXPECT_EQ(to_string(run.entries[0].trial.config), R"(block=32 block_size_x=32 T="NaN")");
  EXPECT_EQ(to_string(run.entries[4].trial.config), R"(block=160 block_size_x=160 T="None")");
  EXPECT_THAT(run.entries[0].trial.measurement.samples_us, ElementsAre(4000, 1000, 1000));
  EXPECT_EQ(run.entries[0].trial.compile_s, 0.5);
  EXPECT_EQ(run.entries[1].trial.elapsed_s, 1.5);
  ASSERT_EQ(run.counts.size(), 1);
  ASSERT_EQ(run.counts[0].metrics.size(), 1);
  EXPECT_EQ(*find(run.counts[0].metrics, "GB/s"), 7);
}

TEST(Cache, CutOffAnywhereGivesTheEntriesThatAreWhole) {
  const std::size_t start = cache.find("\n\"32,");
  for (std::size_t size = 1; size < cache.size(); ++size) {
    const std::string_view part = cache.substr(0, size);
    const std::string_view entries = part.substr(std::min(start, size));
    const auto whole = std::min<std::ptrdiff_t>(std::ranges::count(entries, '}'), 5);
    if (whole == 0) {
      EXPECT_NE(refusal(part), "(no error)") << part;
      continue;
    }
    const auto [journal, warnings] = imported(std::string(part) + std::string(size % 3, '\0'));
    EXPECT_EQ(journal.at(0).entries.size(), whole) << part;
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut off"))) << part;
  }
}

TEST(Cache, DamageInTheMiddleIsRefusedWithItsLine) {
  std::string damaged(cache);
  damaged.erase(damaged.find(R"(,
"96)"),
                1);
  EXPECT_THAT(refusal(damaged), AllOf(HasSubstr("in.json: not valid JSON"), HasSubstr("line 5")));
  EXPECT_THAT(refusal(std::string(cache) + "}"), HasSubstr("not valid JSON"));
  for (const char* text : {"{\"a\": [1, // 2\n]}", R"({"a": 1,})"})
    EXPECT_THAT(refusal(text), HasSubstr("no comma after the last item")) << text;
  for (const char* text : {"# note\n{}", "{\"a\": 1 # note\n}"})
    EXPECT_THAT(refusal(text), HasSubstr("a comment starts with //")) << text;
  EXPECT_THAT(refusal(R"({"cache": {}, "cache": {}})"), HasSubstr("'cache' is given twice"));
  EXPECT_THAT(refusal(R"({"a": )" + std::string(100, '[')), HasSubstr("nest more than"));
}

TEST(Cache, NumbersMayBeInQuotesOrHaveAPoint) {
  const auto [journal, warnings] = imported(R"({"problem_size": 64.0, "tune_params": {"block_size_x": []}, "cache": {
      "32": {"block_size_x": "32", "time": "0.5"}, "64": {"block_size_x": 64.0, "time": "n/a"}}})");
  EXPECT_EQ(outcomes(journal), "ok 500, launch_failed");
  EXPECT_EQ(to_string(journal[0].sizes), "problem_size_x=64");
  EXPECT_EQ(journal[0].entries[0].trial.config.block.x + journal[0].entries[1].trial.config.block.x, 96);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("unknown text in place of a time")));
}

TEST(Gzip, IsReadInSeveralStreamsAndUpToACut) {
  const std::string whole = gzipped(cache.substr(0, 100)) + gzipped(cache.substr(100));
  EXPECT_EQ(gunzip(whole, "a.gz"), cache);
  const ImportedJournal cut = imported(whole.substr(0, whole.size() - 20));
  EXPECT_EQ(outcomes(cut.journal), "ok 2000, ok 1500, compile_failed, skipped");
  EXPECT_THAT(cut.warnings, ElementsAre(HasSubstr("cut off")));
}

TEST(Gzip, RefusesDamageAndBombs) {
  std::string damaged = gzipped(cache);
  damaged[damaged.size() - 6] ^= 1;
  EXPECT_THAT(refusal(damaged), HasSubstr("in.json: this gzip file is damaged"));
  constexpr std::size_t limit = 1 << 20;
  EXPECT_EQ(gunzip(gzipped(std::string(limit, ' ')), "a.gz", limit).size(), limit);
  EXPECT_THAT(error_of([&] { gunzip(gzipped(std::string(limit + 1, ' ')), "a.gz", limit); }),
              HasSubstr("a.gz: this unpacks to more than 1 MiB"));
}

TEST(T4, TimesAreInTheirOwnUnitOrElseTheFiles) {
  const std::string results = R"(
      {"configuration": {"a": 1}, "invalidity": "correct", "measurements": [{"name": "time", "value": 2, "unit": ""}]},
      {"configuration": {"a": 2}, "invalidity": "correct", "measurements": [{"name": "Time", "value": 2, "unit": "s"}]},
      {"configuration": {"a": 3}, "invalidity": "correct", "times": {"compilation": 250, "runtimes": [1, 3, 9]}})";
  const ImportedJournal usual = imported(t4(results));
  EXPECT_EQ(outcomes(usual.journal), "ok 2000, ok 2e+06, ok 3000");
  EXPECT_EQ(usual.journal[0].entries[2].trial.compile_s, 0.25);
  EXPECT_THAT(usual.warnings, IsEmpty());
  EXPECT_EQ(outcomes(imported(t4(results, R"("timeunit": "Microseconds")")).journal), "ok 2, ok 2e+06, ok 3");
  EXPECT_THAT(imported(t4(results, "")).warnings, ElementsAre(HasSubstr("in milliseconds")));
  EXPECT_THAT(refusal(t4(results, R"("timeunit": "ticks")")), HasSubstr("'metadata.timeunit' takes seconds"));
}

TEST(T4, NothingDoubtfulPassesForCorrect) {
  const auto [journal, warnings] = imported(t4(R"(
      {"configuration": {"a": 1}, "invalidity": "correct", "measurements": [{"name": "time", "value": "RuntimeFailedConfig"}]},
      {"configuration": {"a": 2}, "invalidity": "correct", "correctness": 0, "times": {"runtimes": [1]}},
      {"configuration": {"a": 3}, "invalidity": "correct", "measurements": [{"name": "time", "value": 0}]},
      {"configuration": {"a": 4}, "invalidity": "compile"},
      {"configuration": {"a": 4}, "invalidity": "timeout", "times": {"runtimes": [1]}})"));
  EXPECT_EQ(outcomes(journal), "launch_failed, wrong, skipped, timed_out");
  EXPECT_THAT(warnings, ::testing::UnorderedElementsAre(HasSubstr("counted as failed"),
                                                        HasSubstr("line 6, for a config that was already listed"),
                                                        HasSubstr("neither a time nor a failure")));
}

TEST(ImportedJournal, LeavesOutWhatIsUnknown) {
  const lt::Run run = imported(t4(R"({"configuration": {"a": 1}, "times": {"runtimes": [1, 1, 4]},
                                  "measurements": [{"name": "time", "value": 2}]})"))
                          .journal.at(0);
  const std::string text = journal_line(run) + "\n" + journal_line(run, run.entries.at(0));
  for (const char* key : {"block", "compile_s", "elapsed_s", "resources", "arch", "sm_count"})
    EXPECT_THAT(text, Not(HasSubstr(key)));
  const Journal again = parse_journal(text, "journal");
  EXPECT_EQ(outcomes(again), "ok 2000");
  EXPECT_EQ(to_string(again[0].entries[0].trial.config), "a=1");
  EXPECT_THAT(to_t4(settled(again)), Not(HasSubstr("compilation")));
}

TEST(Export, T4ComesBackAsTheSameTrials) {
  lt::Run run{.kernel = "k", .device = {.name = "Some GPU"}, .sizes = {{"n", {8}}}};
  for (const Status status :
       {Status::skipped, Status::compile_failed, Status::launch_failed, Status::wrong, Status::timed_out}) {
    run.entries.push_back(
        {.trial = trial({{{"rows", {static_cast<int>(status)}}}, {32, static_cast<int>(status)}}, {status, "why"})});
  }
  run.entries.push_back({.trial = trial({{{"rows", {1}}}, {64}, 40}, {.samples_us = {1.001, 2.5, 70}})});
  lt::Run larger = run;
  larger.sizes = {{"n", {16}}};
  const auto lines = [](lt::Run each) {
    each.id.clear();
    each.measured = Measured::imported;
    return journal_line(each) + join(each.entries, "\n", [&](const Entry& entry) { return journal_line(each, entry); });
  };
  for (const Journal& runs : {Journal{run}, Journal{run, larger}}) {
    EXPECT_EQ(join(imported(to_t4(runs)).journal, "\n", lines), join(runs, "\n", lines));
  }
  EXPECT_THAT(to_t4({run}), HasSubstr(R"("configuration":{"rows":1,"block_size_x":64,"max_registers":40})"));
}

TEST(Export, TakesTheLastWordOnEachConfigOfTheCurrentCode) {
  const auto ok = [](std::int64_t threads, double time_us) {
    Trial made = trial({.block = {threads}}, {.samples_us = {time_us}});
    made.launch_hash = std::to_string(threads);
    return made;
  };
  Trial late = ok(64, 0);
  late.measurement = {Status::crashed};
  const Journal journal{
      {.fingerprint = "old", .entries = {{.trial = ok(16, 1)}}},
      {.fingerprint = "new", .entries = {{.trial = ok(32, 2)}, {.trial = ok(64, 3)}}},
      {.fingerprint = "new", .entries = {{.trial = ok(32, 4)}, {Stage::final, ok(32, 5)}, {Stage::final, late}}}};
  EXPECT_EQ(outcomes(settled(journal)), "ok 4, crashed");
  const Result result{.best = {{.fingerprint = "old"}, {.sizes = {{"n", {1}}}, .time_us = 9}}};
  const Journal runs = settled(journal, &result);
  EXPECT_EQ(outcomes(runs), "ok 1");
  EXPECT_EQ(outcomes({runs.at(1)}), "ok 9");
}

TEST(Export, CsvKeepsFormulasAsTextAndNumbersAsNumbers) {
  lt::Run run{.device = {.name = "@gpu"}};
  for (const Value& value : {Value{"=1+1"}, Value{"-x"}, Value{" +y"}, Value{"\tz"}, Value{"a,\"b\""}, Value{-3}}) {
    run.entries.push_back({.trial = trial({{{"=v", value}}}, {.samples_us = {1500}})});
  }
  run.entries.push_back({.trial = trial({{{"=v", {0}}}}, {Status::wrong, "-1 is\nnot 2"})});
  const std::string text = to_csv({run});
  EXPECT_EQ(text,
            "'=v,status,time_ms,spread_ms,compile_s,detail,device\n"
            "'=1+1,ok,1.5,,,,'@gpu\n'-x,ok,1.5,,,,'@gpu\n' +y,ok,1.5,,,,'@gpu\n\"'\tz\",ok,1.5,,,,'@gpu\n"
            "\"a,\"\"b\"\"\",ok,1.5,,,,'@gpu\n-3,ok,1.5,,,,'@gpu\n0,wrong,,,,\"'-1 is\nnot 2\",'@gpu\n");
  EXPECT_EQ(parse_recording_csv(text, "out.csv").rows.at(0).time_us, 1500);
}

}  // namespace
}  // namespace lt::testing
