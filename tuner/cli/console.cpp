#include "tuner/cli/console.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "tuner/formats/spec_file.hpp"

namespace lt::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// In code points, since times and shapes hold µ and ×.
std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0) != 0x80; }));
}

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

std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string padding(widths[column] - width_of(row[column]), ' ');
      line += "  " + (alignment[column] == 'r' ? padding + row[column] : row[column] + padding);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string percent_text(double percent) { return fmt::format("{:.3g}%", percent); }

std::string limiter_text(const Occupancy& occupancy) {
  std::string limiter(to_string(occupancy.limiter));
  std::ranges::replace(limiter, '_', ' ');
  return "limited by " + limiter;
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
