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

Path program_of(Tool tool) {
  const char* const name = tool == Tool::nvcc ? "nvcc" : "ptxas";
  const std::optional<Path> program = find_toolkit_program(name);
  if (!program) fail(Cause::failed, "{} is not installed", name);
  return *program;
}

CompileOutput run_tool(const Job& job) {
  switch (job.tool) {
    case Tool::nvcc: return compile_with_nvcc(program_of(job.tool), job.request);
    case Tool::ptxas: return assemble_with_ptxas(program_of(job.tool), job.request);
    case Tool::nvjitlink: return assemble_ptx(job.request);
    case Tool::nvrtc: break;
  }
  return compile_with_nvrtc(job.request);
}

// A program may come from a newer toolkit than this one. Its PTX seldom needs the newer version that it names.
CompileOutput run_with_known_ptx_version(Job job) {
  constexpr std::string_view mark = "; current version is '";
  CompileOutput output = run_tool(job);
  const std::size_t found = output.log.find(mark);
  std::string& text = job.request.files.front().text;
  const std::size_t line = text.find(".version ");
  if (output.ok || found == std::string::npos || line == std::string::npos) return output;
  const std::string rest = output.log.substr(found + mark.size());
  text.replace(line, text.find('\n', line) - line, ".version " + rest.substr(0, rest.find('\'')));
  return run_tool(job);
}

bool reports_error(std::string_view line) {
  const auto has = [&](std::string_view words) { return line.find(words) != std::string_view::npos; };
  // A line that starts with a space quotes the source.
  return !line.starts_with(' ') && (has("error:") || has("error #") || has("error   :") || has("fatal   :"));
}

// A failed compile's log as plain text from its first error on, so that no warning or report hides the reason.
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

}  // namespace

Tool best_assembler() {
  static const Tool tool = find_toolkit_program("ptxas") ? Tool::ptxas : Tool::nvjitlink;
  return tool;
}

std::string content_hash(const Job& job) {
  static const std::string nvrtc = nvrtc_build();
  Hash hash;
  constexpr std::string_view log_form = "errors first";  // the cache holds failures, with their logs
  hash.add(log_form).add(nvrtc).add(wire::encode(job.tool, job.request));
  if (job.tool == Tool::nvcc) {
    static const std::string nvcc_version = run_program({program_of(job.tool), "--version"}).out;
    hash.add(nvcc_version);
  } else if (job.tool == Tool::ptxas) {
    static const std::string ptxas_version = run_program({program_of(job.tool), "--version"}).out;
    hash.add(ptxas_version);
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
      CompileOutput output = run_with_known_ptx_version(job);
      if (!output.ok) output.log = failure_log(std::move(output.log));
      answer = std::move(output);
    } catch (const std::exception& error) {
      answer = error.what();
    }
    channel.send(wire::encode(answer));
  }
}

}  // namespace lt
