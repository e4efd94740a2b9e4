#include <algorithm>

#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/common_fields.hpp"
#include "tuner/formats/interchange/results_export.hpp"
#include "tuner/formats/interchange/results_import.hpp"
#include "tuner/formats/interchange/t1.hpp"
#include "tuner/formats/journal_file.hpp"
#include "tuner/formats/recording_csv.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/formats/spec_file.hpp"

namespace lt::cli {
namespace {

// A spec may have been edited since, and a journal may hold measurements.
void write_all(const ImportCommand& command, const std::vector<std::pair<Path, std::string_view>>& files) {
  for (const auto& [path, bytes] : files) {
    check_output(path, {command.file});
    if (command.force || !std::filesystem::is_regular_file(path) || std::filesystem::is_empty(path)) continue;
    if (MappedFile(path).bytes() != bytes) refuse({path}, "the file exists; pass --force to replace it");
  }
  for (const auto& [path, bytes] : files) replace_file(path, bytes);
}

void warn_of(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) say("warning", warning);
}

void import_spec(const ImportCommand& command, const JsonFile& file) {
  ImportedSpec imported = import_t1(file, command.file, command.output);
  const Spec spec = read_spec(imported.tables, command.output);
  const std::string text = to_toml(imported);
  // TOML cannot hold every name that a file can have, such as one that is not UTF-8.
  parse_spec(text, command.output);
  std::vector<std::pair<Path, std::string_view>> files{{command.output, text}};
  for (const auto& [name, npy] : imported.data) files.emplace_back(command.output.parent_path() / name, npy);
  check_output(command.output, {spec.kernel.source});
  write_all(command, files);

  if (std::error_code ignored; !std::filesystem::exists(spec.kernel.source, ignored)) {
    imported.warnings.push_back(fmt::format("{}: there is no file {}; every command but 'check --no-compile' needs it",
                                            to_string(spec.kernel.source_location),
                                            std::filesystem::weakly_canonical(spec.kernel.source).string()));
  }
  warn_of(imported.warnings);
  std::vector<std::string> written;
  written.reserve(files.size());
  for (const auto& [path, bytes] : files) written.push_back(path);
  if (command.json) {
    return print_json(Document().set("kind", "spec").set("written", written).set("warnings", imported.warnings));
  }
  print(fmt::format("Wrote {}.\n", join(written, ", ")));
}

struct Tally {
  explicit Tally(const Journal& runs) {
    std::vector<Status> statuses;
    for (const Run& run : runs) {
      for (const auto& [stage, trial] : run.entries) {
        statuses.push_back(trial.measurement.status);
        if (trial.ok() && (best == nullptr || trial.time_us() < best->time_us())) best = &trial;
      }
    }
    std::vector<std::string> parts;
    for (const std::string& word : all_enum_names<Status>()) {
      const auto count = std::ranges::count(statuses, *enum_from_name<Status>(word));
      by_status.set(word, count);
      if (count > 0) parts.push_back(fmt::format("{} {}", count, word));
    }
    text = fmt::format("{} ({})", counted(statuses.size(), "trial"), join(parts, ", "));
    if (runs.size() > 1) best = nullptr;  // times at different sizes do not compare
  }

  Document by_status;
  std::string text;
  const Trial* best = nullptr;
};

void import_journal(const ImportCommand& command, const JsonFile& file) {
  const ImportedJournal imported = import_results(file);
  std::string text;
  for (const Run& run : imported.journal) {
    text += journal_line(run) + "\n";
    for (const Entry& entry : run.entries) text += journal_line(run, entry) + "\n";
    for (const Count& count : run.counts) text += journal_line(run, count) + "\n";
  }
  write_all(command, {{command.output, text}});

  warn_of(imported.warnings);
  const Tally tally(imported.journal);
  if (command.json) {
    Document json;
    json.set("kind", "journal").set("written", std::vector{command.output.string()});
    json.set("warnings", imported.warnings).set("trials", tally.by_status);
    if (Document best; tally.best != nullptr) {
      json.set("best", add_config(best, tally.best->config).set("time_us", rounded(tally.best->time_us())));
    }
    return print_json(json);
  }
  print(fmt::format("Wrote {} to {}.\n", tally.text, command.output.string()));
  if (tally.best == nullptr) return;
  print(fmt::format("The fastest takes {:.4g} ms: {}\n", tally.best->time_us() / 1e3, to_string(tally.best->config)));
}

Journal runs_to_export(const ExportCommand& command) {
  const MappedFile file(command.file);
  if (file.bytes().empty() || looks_like_json(file.bytes())) return settled(parse_journal(file.bytes(), command.file));
  const Result result = parse_result(file.bytes(), command.file);
  const Path path = command.file.parent_path() / result.journal;
  check_output(command.output, files_of(result, command.file));
  Journal runs =
      settled(std::filesystem::exists(path) ? parse_journal(MappedFile(path).bytes(), path) : Journal(), &result);
  if (std::ranges::any_of(runs, &std::string::empty, &Run::id)) {
    say("warning", fmt::format("{} lacks the trials behind some winners, so only those winners themselves are exported",
                               path.string()));
  }
  return runs;
}

}  // namespace

void run(const ImportCommand& command) {
  refuse_a_recording(command.file);
  const JsonFile file(MappedFile(command.file).bytes(), command.file);
  if (is_t1(file)) return import_spec(command, file);
  if (holds_results(file)) return import_journal(command, file);
  refuse({command.file}, "this {}is not a T1 problem, T4 results or a Kernel Tuner cache, for it has no key {}",
         file.is_cut_off() ? "file is cut off, or " : "", R"("ConfigurationSpace", "results" or "cache")");
}

void run(const ExportCommand& command) {
  check_derived_output(command.output, {command.file});
  const Journal runs = runs_to_export(command);
  if (runs.empty()) refuse({command.file}, "there is no trial here to export");
  replace_file(command.output, command.format == "t4" ? to_t4(runs) : to_csv(runs));
  const Tally tally(runs);
  if (command.json) {
    return print_json(Document().set("written", std::vector{command.output.string()}).set("trials", tally.by_status));
  }
  print(fmt::format("Wrote {} to {}.\n", tally.text, command.output.string()));
}

}  // namespace lt::cli
