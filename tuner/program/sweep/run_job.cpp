#include "tuner/program/sweep/run_job.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <map>

#include "drivers/system/text.hpp"
#include "tuner/plugin/messages/kernels.hpp"
#include "tuner/program/scan.hpp"
#include "tuner/program/trace_program.hpp"

namespace lt::sweep {

LT_WIRE(RunJob, command, variables, log, output, plugin, plugin_folder, saves_copies, kernel)
LT_WIRE(RunOutcome, failure, timed_out, wall_us, kernels_us, gpu, plugin_warnings)

namespace {

void redirect(int stream, const Path& file) {
  const Descriptor opened(open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (opened.get() < 0 || dup2(opened.get(), stream) < 0)
    fail(Cause::failed, "cannot write {}: {}", file.string(), system_error_text());
}

RunOutcome run_here(const RunJob& job) {
  redirect(STDERR_FILENO, job.log);
  redirect(STDOUT_FILENO, job.output.empty() ? job.log : job.output);
  const Clock::time_point start = Clock::now();
  const plugin::ProgramTrace trace = job.plugin.empty()
                                         ? plugin::ProgramTrace{run_in_foreground(job.command, job.variables)}
                                         : plugin::trace_program(job.command, job.plugin, job.plugin_folder,
                                                                 {{.saves_copies = job.saves_copies}, job.variables});
  RunOutcome outcome{.wall_us = 1e6 * Seconds(Clock::now() - start).count(),
                     .plugin_warnings = join(trace.warnings, "; ")};
  for (const plugin::KernelTotal& kernel : plugin::kernels_of(trace.reports)) {
    if (job.kernel && !plugin::is_called(kernel.symbol, *job.kernel)) continue;
    outcome.kernels_us += static_cast<double>(kernel.time_ns) / 1e3;
    if (outcome.gpu.empty()) outcome.gpu = kernel.gpu.name;
  }
  if (const auto& [status, signal] = trace.ending; status != 0)
    outcome.failure = signal ? fmt::format("ended with signal {} ({})", *signal, strsignal(*signal))
                             : fmt::format("ended with status {}", status);
  return outcome;
}

// The worker's group does not hold them all: `timeout`, `mpirun` and Ninja start groups of their own.
void kill_descendants_of(pid_t ancestor) {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (std::filesystem::directory_iterator each("/proc", ignored), end; each != end; each.increment(ignored)) {
    std::string stat;  // "pid (name) state parent ..."
    const auto pid = static_cast<pid_t>(std::strtol(each->path().filename().c_str(), nullptr, 10));
    if (pid > 0) std::getline(std::ifstream(each->path() / "stat"), stat, '\0');
    if (const std::size_t name_end = stat.rfind(") "); name_end != std::string::npos)
      children.emplace(static_cast<pid_t>(std::strtol(&stat[name_end + 3], nullptr, 10)), pid);
  }
  for (std::vector<pid_t> parents{ancestor}; !parents.empty();) {
    const auto child = children.extract(parents.back());
    if (child.empty()) {
      parents.pop_back();
    } else {
      kill(parents.emplace_back(child.mapped()), SIGKILL);
    }
  }
}

bool answers_in_time(Child& child, Seconds limit, const Checkpoint& checkpoint) {
  constexpr Seconds poll_period{0.02};
  try {
    for (Timeout timeout(limit, poll_period); !timeout.has_expired(); checkpoint()) {
      if (child.channel().ready(poll_period)) return true;
    }
  } catch (const Error&) {
    kill_descendants_of(child.pid());
    throw;
  }
  kill_descendants_of(child.pid());
  return false;
}

RunOutcome outcome_of(const RunJob& job) {
  try {
    return run_here(job);
  } catch (const Error& error) {
    return {fmt::format("did not start: {}", error.what())};
  }
}

}  // namespace

RunOutcome run_job(const Command& worker, const RunJob& job, Seconds limit, const Checkpoint& checkpoint) {
  Child child(worker);
  child.channel().send(wire::encode(job));
  if (!answers_in_time(child, limit, checkpoint))
    return {fmt::format("did not finish within {:g} s", limit.count()), true};
  const std::optional<std::string> answer = child.channel().receive();
  return answer ? wire::decode<RunOutcome>(*answer) : RunOutcome{"ended the process that ran it, with " + child.stop()};
}

void serve_run(Channel& channel) {
  const auto job = wire::decode<RunJob>(channel.receive().value());
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that an orphan stays a descendant
  channel.send(wire::encode(outcome_of(job)));
}

}  // namespace lt::sweep
