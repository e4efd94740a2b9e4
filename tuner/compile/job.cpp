#include "tuner/compile/job.hpp"

#include <sys/resource.h>

#include <fstream>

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

CompileOutput run(const Job& job) {
  switch (job.tool) {
    case Tool::nvcc: return compile_with_nvcc(nvcc(), job.request);
    case Tool::ptxas: return assemble_ptx(job.request);
    case Tool::nvrtc: break;
  }
  return compile_with_nvrtc(job.request);
}

}  // namespace

std::string content_hash(const Job& job) {
  static const std::string nvrtc = nvrtc_build();
  Hash hash;
  hash.add(nvrtc).add(wire::encode(job.tool, job.request));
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
      answer = run(job);
    } catch (const std::exception& error) {
      answer = error.what();
    }
    channel.send(wire::encode(answer));
  }
}

}  // namespace lt
