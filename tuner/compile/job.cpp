#include "tuner/compile/job.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "drivers/cuda/nvcc.hpp"
#include "drivers/cuda/nvrtc.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/hash.hpp"

namespace lt {
namespace {

Path nvcc() {
  const std::optional<Path> program = find_toolkit_program("nvcc");
  if (!program) fail(Cause::failed, "nvcc is not installed");
  return *program;
}

CompileOutput run_tool(const Job& job) {
  switch (job.tool) {
    case Tool::nvcc: return compile_with_nvcc(nvcc(), job.request);
    case Tool::ptxas: return assemble_ptx(job.request);
    case Tool::nvrtc: break;
  }
  return compile_with_nvrtc(job.request);
}

bool reports_error(std::string_view line) {
  const auto has = [&](std::string_view words) { return line.find(words) != std::string_view::npos; };
  // A line that starts with a space quotes the source.
  return !line.starts_with(' ') && (has("error:") || has("error #") || has("error   :") || has("fatal   :"));
}

}  // namespace

std::string failure_log(std::string log) {
  // NVRTC leaves a zero byte between the reports of ptxas.
  std::erase_if(log, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; });
  std::string errors;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const bool is_report = line.starts_with("ptxas info") || line.find(" bytes stack frame, ") != std::string::npos;
    if (errors.empty() ? reports_error(line) : !is_report) errors += line + '\n';
  }
  return errors.empty() ? log : errors;
}

std::string content_hash(const Job& job) {
  static const std::string nvrtc = nvrtc_build();
  Hash hash;
  constexpr std::string_view log_form = "errors first";  // the cache holds failures, with their logs
  hash.add(log_form).add(nvrtc).add(wire::encode(job.tool, job.request));
  if (job.tool == Tool::nvcc) {
    static const std::string nvcc_version = run_program({nvcc(), "--version"}).out;
    hash.add(nvcc_version);
  }
  return hash.hex();
}

void serve_compiles(Channel& channel) {
  // Compiles fill every core, and must not keep the processes that feed the GPU waiting.
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 5);
  // When memory runs out, the system is to end a compiler and not the run.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  while (const std::optional<std::string> message = channel.receive()) {
    const auto job = wire::decode<Job>(*message);
    std::variant<CompileOutput, std::string> answer;
    try {
      CompileOutput output = run_tool(job);
      if (!output.ok) output.log = failure_log(std::move(output.log));
      answer = std::move(output);
    } catch (const std::exception& error) {
      answer = error.what();
    }
    channel.send(wire::encode(answer));
  }
}

}  // namespace lt
