#include "tuner/cli/console.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "tuner/formats/spec_file.hpp"

namespace lt::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail(Cause::failed, "cannot write to standard output: {}", system_error_text());
  }
}

void print_json(const Document& json) { print(to_json(json, 2) + "\n"); }

void say(std::string_view kind, std::string_view text) {
  std::fputs(fmt::format("{}: {}\n", kind, text).c_str(), stderr);
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void stop_if_interrupted() {
  if (interrupted != 0) throw Error(Cause::interrupted, "interrupted");
}

// /proc/self/exe is still this build when the file has been replaced during a run.
Command worker_command(const std::string& kind) {
  const char* other = std::getenv("LAUNCHTUNE_WORKER");
  return {other != nullptr ? other : "/proc/self/exe", "worker", kind};
}

PoolOptions usual_pool_options() {
  return {.worker = worker_command("compile"), .jobs = usable_cores(), .cache_folder = default_cache_folder()};
}

std::vector<Rule> size_overrides(const Spec& spec, const std::vector<std::string>& assignments) {
  std::vector<Rule> overrides;
  for (const std::string& assignment : assignments) {
    const Rule size = parse_size(assignment, spec);
    if (find(overrides, size.name) != nullptr)
      refuse({"--size"}, "'{0}' is given twice; write a list, as in {0}=[1024,4096]", size.name);
    overrides.push_back(size);
  }
  return overrides;
}

Device device_for(const std::string& arch) { return typical_device(parse_arch(arch)); }

}  // namespace lt::cli
