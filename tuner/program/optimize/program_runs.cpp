#include "tuner/program/optimize/program_runs.hpp"

#include <unistd.h>

#include <csignal>

#include "drivers/system/text.hpp"

namespace lt::plugin {

ProgramRuns::ProgramRuns(Command program, Path libraries, Path work)
    : program_(std::move(program)),
      libraries_(std::move(libraries)),
      work_(std::move(work)),
      input_start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

ProgramRun ProgramRuns::run(const std::string& name, TraceOptions options) const {
  constexpr std::size_t most_quoted_bytes = 1000;
  const Path folder = work_ / name;
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  std::filesystem::create_directory_symlink(ptx_folder(work_), ptx_folder(folder));
  if (input_start_ >= 0) lseek(STDIN_FILENO, input_start_, SEEK_SET);
  const Path output = options.output = work_ / "output";
  const Clock::time_point start = Clock::now();
  ProgramRun run{trace_program(program_, libraries_ / plugin_file_name, folder, std::move(options))};
  run.wall_s = Seconds(Clock::now() - start).count();

  const auto& [status, signal] = run.trace.ending;
  if (status != 0) {
    const MappedFile printed(output);
    const std::string_view all = printed.bytes();
    run.failure = fmt::format("{} ended with {} {}{}{}", program_.front(), signal ? "signal" : "status",
                              signal.value_or(status), all.empty() ? "" : ", after printing:\n",
                              all.substr(all.size() - std::min(all.size(), most_quoted_bytes)));
  }
  std::filesystem::remove(output);
  for (const int interrupt : {SIGINT, SIGTERM, SIGHUP}) {
    if (status == 128 + interrupt) fail(Cause::interrupted, "interrupted. The same command resumes.");
  }
  return run;
}

ProgramRun ProgramRuns::run_or_fail(const std::string& name, TraceOptions options) const {
  ProgramRun result = run(name, std::move(options));
  if (result.failure) fail(Cause::failed, "the program must succeed each time it runs, but {}", *result.failure);
  if (result.trace.tracing_failed) fail(Cause::failed, "{}", join(result.trace.warnings, "; "));
  return result;
}

}  // namespace lt::plugin
