#include <set>

#include "drivers/system/resource_limits.hpp"
#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/progress.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/program/sweep/sweep.hpp"
#include "tuner/program/trace_program.hpp"
#include "tuner/report/summary.hpp"

namespace lt::cli {
namespace {

// Flags beat the file.
sweep::Settings settings_of(const SweepCommand& command) {
  sweep::Settings settings = command.settings ? sweep::read_settings(*command.settings) : sweep::Settings();
  for (const std::string& each : command.parameters) add_parameter(settings, each);
  for (const std::string& each : command.defaults) add_default(settings, each);
  for (const std::string& each : command.where) settings.where.emplace_back(each, Location{"--where"});
  if (!command.program.empty()) settings.program = command.program;
  settings.build = command.build.value_or(settings.build);
  settings.measure = command.measure.value_or(settings.measure);
  settings.verify = command.verify.value_or(settings.verify);
  settings.maximize |= command.maximize;
  if (command.kernel) settings.kernel = command.kernel;
  if (command.rtol) settings.tolerance.rtol = command.rtol;
  if (command.atol) settings.tolerance.atol = command.atol;
  if (command.timeout_s) settings.timeout_s = command.timeout_s;
  check(settings);
  return settings;
}

Listener listener_for(ProgressLine& line, bool has_real_times) {
  Listener listener{.checkpoint = [] {
    if (is_interrupted()) fail(Cause::interrupted, "interrupted. The same command resumes.");
  }};
  const auto saying = [&line, said = std::make_shared<std::set<std::string>>()](const char* kind) {
    return [&line, said, kind](const std::string& text) {
      if (said->insert(text).second) line.erase(), say(kind, text);
    };
  };
  listener.note = saying("note");
  listener.warn = saying("warning");
  listener.progressed = [&line, has_real_times](const Progress& now) {
    line.show({now.done, now.failed, now.planned, now.best && has_real_times ? to_string(*now.best) : "", now.best_us,
               now.seconds_left});
  };
  return listener;
}

}  // namespace

void run(const SweepCommand& command) {
  const sweep::Settings settings = settings_of(command);
  Path result =
      command.output.value_or(command.settings ? result_path_for(*command.settings) : Path("sweep.tuned.toml"));
  if (command.settings) {
    result = absolute(result);
    current_path(settings.file.parent_path());
    result = proximate(result);
  }
  const TuneOptions options{
      .result = result,
      .strategy = command.strategy,
      .budget = command.budget,
      .time_limit_s = command.time_limit_s,
      .seed = command.seed,
      .metrics = CountWhich::none,
      .fresh = command.fresh,
      .compiling = {.jobs = command.jobs > 0 ? command.jobs : usable_cores(), .cache_folder = default_cache_folder()}};
  catch_interrupts();
  ProgressLine line;
  const auto [report, verification, build, program] =
      sweep::sweep(settings, options, {"/proc/self/exe", "worker", "run"}, own_libraries() / plugin::plugin_file_name,
                   listener_for(line, !settings.reads_a_figure()));
  line.erase();
  const TunedProblem& tuned = report.problems.front();
  if (command.json) {
    Document json = document_of(report, result).set("verified", !settings.verify.empty());
    say("note", verification);
    print_json(tuned.best ? json.set("build", build).set("run", program) : json);
  } else if (tuned.best) {
    print(fmt::format("{}{}\n\n{}  {}\n\nWrote {} in {:.1f} s.\n", summary_of(tuned), verification,
                      build.empty() ? "" : "  " + build + "\n", program, result.string(), report.elapsed_s));
  }
  if (!tuned.best) fail(Cause::failed, "{}", tuned.failure);
}

}  // namespace lt::cli
