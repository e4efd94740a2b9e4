#include <algorithm>

#include "tuner/formats/common_fields.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/report/findings.hpp"
#include "tuner/report/summary.hpp"

namespace lt {
namespace {

Document time_of(const TuneReport& report) {
  const auto& [startup_s, compile_s, gpu_s, search_s, audit_s] = report.spent;
  return Document()
      .set("startup_s", rounded(startup_s))
      .set("compile_s", rounded(compile_s))
      .set("gpu_s", rounded(gpu_s + audit_s))
      .set("search_s", rounded(search_s))

      .set("idle_s", rounded(report.elapsed_s - startup_s - compile_s - gpu_s - search_s - audit_s));
}

}  // namespace

std::string summary_of(const TuneReport& report, const Path& result) {
  std::string text = join(report.problems, "", [](const TunedProblem& tuned) { return summary_of(tuned); });
  if (std::ranges::all_of(report.problems, &TunedProblem::unchanged)) {
    return text + fmt::format("Nothing has changed, so {} stands; --fresh measures again.\n", result.string());
  }
  if (result.empty() || std::ranges::none_of(report.problems, &TunedProblem::saved)) return text;
  return text + fmt::format("Wrote {} in {:.1f} s.\n", result.string(), report.elapsed_s);
}

Document document_of(const TuneReport& report, const Path& result) {
  Document best(Document::Kind::array);
  Document findings(Document::Kind::array);
  for (const TunedProblem& tuned : report.problems) {
    if (!tuned.best) continue;
    best.push(to_document(*tuned.best));
    for (const auto& [topic, text, advice] : findings_of(*tuned.best, tuned.trials)) {
      Document finding = Document().set("sizes", tuned.best->sizes).set("topic", topic).set("text", text);
      findings.push(advice.empty() ? finding : finding.set("advice", advice));
    }
  }
  Document trials;
  for (const std::string& word : all_enum_names<Status>()) {
    std::ptrdiff_t count = 0;
    for (const TunedProblem& tuned : report.problems) {
      count += std::ranges::count(tuned.trials, enum_from_name<Status>(word),
                                  [](const Trial& trial) { return std::optional(trial.measurement.status); });
    }
    trials.set(word, count);
  }
  Document compiles = Document().set("compiled", report.compiles.compiled).set("cached", report.compiles.cached);
  if (report.compiles.busy) compiles.set("cores_busy", rounded(100 * *report.compiles.busy));
  return Document()
      .set("best", best)
      .set("findings", findings)
      .set("trials", trials)
      .set("compiles", compiles)
      .set("time", time_of(report))
      .set("audit_s", rounded(report.spent.audit_s))
      .set("elapsed_s", rounded(report.elapsed_s))
      .set("result", result.string())
      .set("journal", result.empty() ? std::string() : journal_path_for(result).string());
}

}  // namespace lt
