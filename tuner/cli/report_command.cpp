#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/journal_file.hpp"
#include "tuner/formats/recording_csv.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/report/page/page.hpp"

namespace lt::cli {
namespace {

ReportData read_report(const ReportCommand& command) {
  check_derived_output(command.output, {command.result});
  const MappedFile file(command.result);
  if (read_text(file.bytes(), command.result).starts_with('{'))
    return report_of(parse_journal(file.bytes(), command.result));

  refuse_a_recording(command.result);
  const Result result = parse_result(file.bytes(), command.result);
  const Path journal = command.result.parent_path() / result.journal;
  check_output(command.output, files_of(result, command.result));
  if (std::filesystem::is_regular_file(journal))
    return report_of(result, parse_journal(MappedFile(journal).bytes(), journal));
  say("note", journal.string() + " is missing, so the report has no plots and no trials");
  return report_of(result, {});
}

void report_plan(const Path& folder, const ReportCommand& command) {
  const plugin::Plan plan = plugin::read_plan(folder);
  check_derived_output(command.output, {folder / plugin::plan_file_name});
  replace_file(command.output, to_html(plan, std::filesystem::canonical(folder / ".").filename()));
  if (command.json)
    return print_json(Document().set("written", command.output.string()).set("kernels", plan.outcomes.size()));
  print(fmt::format("Wrote {}, with {}.\n", command.output.string(), counted(plan.outcomes.size(), "kernel")));
}

}  // namespace

void run(const ReportCommand& command) {
  if (command.result.filename() == plugin::plan_file_name) return report_plan(command.result.parent_path(), command);
  if (std::filesystem::is_directory(command.result)) return report_plan(command.result, command);
  const ReportData report = read_report(command);
  replace_file(command.output, to_html(report));
  std::size_t trials = 0;
  for (const SearchData& search : report.searches) trials += search.trials.size();
  if (command.json) return print_json(Document().set("written", command.output.string()).set("trials", trials));
  print(fmt::format("Wrote {}, with {}.\n", command.output.string(), counted(trials, "trial")));
}

}  // namespace lt::cli
