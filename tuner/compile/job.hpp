#pragma once

#include <cstdint>
#include <string>

#include "drivers/cuda/nvrtc.hpp"
#include "drivers/system/process.hpp"

namespace lt {

enum class Tool : std::uint8_t { nvrtc, nvcc, nvjitlink, ptxas };
constexpr bool is_enumerator(Tool tool) { return tool <= Tool::ptxas; }

// ptxas where it is installed, since its code is that of a program's own build, and else nvJitLink.
Tool best_assembler();

// One run of a compiler, with all that it reads.
struct Job {
  Tool tool = Tool::nvrtc;
  CompileRequest request;
  bool is_counted = true;  // among the compiles that a run reports, which the audit's are not
};
LT_WIRE(Job, tool, request, is_counted)

// Of the job, and of the compiler that would run it.
std::string content_hash(const Job& job);

// The body of a compile worker: answers each job with its output, until the coordinator leaves.
void serve_compiles(Channel& channel);

}  // namespace lt
