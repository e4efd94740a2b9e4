#include <algorithm>

#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/progress.hpp"
#include "tuner/emit/summary.hpp"
#include "tuner/formats/parts.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/formats/spec_file.hpp"

namespace lt::cli {
namespace {

Document json_of(const TuneReport& report, const Path& result) {
  Document best(Document::Kind::array);
  for (const Tuned& tuned : report.problems) {
    if (tuned.best) best.push(to_document(*tuned.best));
  }
  Document trials;
  for (const std::string& word : all_words<Status>()) {
    std::ptrdiff_t count = 0;
    for (const Tuned& tuned : report.problems) {
      count += std::ranges::count(tuned.trials, from_word<Status>(word),
                                  [](const Trial& trial) { return std::optional(trial.measurement.status); });
    }
    trials.set(word, count);
  }
  return Document()
      .set("best", best)
      .set("trials", trials)
      .set("compiles", Document().set("compiled", report.compiles.compiled).set("cached", report.compiles.cached))
      .set("elapsed_s", rounded(report.elapsed_s))
      .set("result", result.string())
      .set("journal", journal_path_for(result).string());
}

TuneReport tune_with_progress(const Spec& spec, const TuneOptions& options) {
  ProgressLine progress;
  try {
    return tune(spec, options, progress.listener());
  } catch (const Error& error) {
    const Progress& latest = progress.latest();
    if (error.cause() != Cause::interrupted || !latest.best) throw;
    fail(Cause::interrupted, "interrupted after {}; the best so far is {} at {}. The same command{} resumes.",
         counted(latest.done, "config"), to_string(*latest.best), time_text(latest.best_us),
         options.fresh ? " without --fresh" : "");
  }
}

}  // namespace

void run(const TuneCommand& command) {
  catch_interrupts();
  const Spec spec = load_spec(command.spec);
  TuneOptions options = command.options;
  options.sizes = size_overrides(spec, command.sizes);
  options.measuring_worker = worker_command("measure");
  if (options.result.empty()) options.result = result_path_for(spec.path);

  const TuneReport report = tune_with_progress(spec, options);
  if (command.json) {
    print_json(json_of(report, options.result));
  } else {
    print(join(report.problems, "", summary_of));
    if (std::ranges::any_of(report.problems, &Tuned::saved)) {
      print(fmt::format("Wrote {} in {:.1f} s.\n", options.result.string(), report.elapsed_s));
    }
  }

  std::vector<std::string> failures;
  for (const Tuned& tuned : report.problems) {
    const std::string where = report.problems.size() > 1 ? "at " + to_string(tuned.problem.sizes) + ", " : "";
    if (!tuned.best) failures.push_back(where + tuned.failure);
    if (tuned.best && !tuned.saved) {
      say("note",
          fmt::format("{}{} keeps its measured entry, which a replay never replaces", where, options.result.string()));
    }
  }
  if (failures.empty()) return;
  if (std::filesystem::exists(options.result))
    say("note", options.result.string() + " keeps any earlier entry for what failed");
  throw Error(Cause::failed, join(failures, "\n"));
}

}  // namespace lt::cli
