#include "tuner/compile/code.hpp"

#include <sstream>

#include "tuner/compile/probe.hpp"
#include "tuner/model/arguments.hpp"
#include "tuner/model/launch.hpp"

namespace lt {
namespace {

std::optional<Dim3> shape_of(const std::optional<std::array<int, 3>>& extents) {
  if (!extents) return std::nullopt;
  return Dim3{(*extents)[0], (*extents)[1], (*extents)[2]};
}

// CUB, Thrust and libcu++ leave dozens of empty tag objects in a module.
bool holds_state(const CubinVariable& variable) {
  const bool is_tag = variable.bytes == 1 && (variable.symbol.find("4cuda") != std::string::npos ||
                                              variable.symbol.find("6thrust") != std::string::npos);
  return !variable.constant && !is_tag && !is_probe_symbol(variable.symbol);
}

}  // namespace

Code code_of(CompileOutput output, const Cubin& cubin, const CubinKernel& kernel, Signature signature) {
  Code code{.symbol = kernel.symbol,
            .hash = kernel.code_hash,
            .signature = std::move(signature),
            .resources = {.registers = kernel.registers,
                          .spill_bytes = spill_bytes_in(output.log, kernel.symbol),
                          .static_shared_bytes = kernel.static_shared_bytes,
                          .barriers = kernel.barriers,
                          .max_threads = kernel.max_threads,
                          .required_block = shape_of(kernel.required_block),
                          .required_cluster = shape_of(kernel.required_cluster)},
            .threads_cooperate = kernel.barriers > 0 || kernel.uses_warp_collectives || kernel.static_shared_bytes > 0,
            .has_register_cap = kernel.max_registers.has_value()};
  for (const CubinVariable& variable : cubin.variables) {
    if (holds_state(variable)) code.variables.push_back(variable.symbol);
  }
  code.output = std::move(output);
  return code;
}

std::string first_error(const std::string& log) {
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("error") != std::string::npos || line.find("fatal") != std::string::npos) return line;
  }
  return log.substr(0, log.find('\n'));
}

Candidate candidate_of(const Problem& problem, const Config& config, const Code& code) {
  const Launch launch = launch_of(problem, config, code.resources.required_cluster);
  return {.config = config,
          .cubin = code.output.cubin,
          .symbol = code.symbol,
          .variables = code.variables,
          .code_hash = code.hash,
          .resources = code.resources,
          .launch = launch,
          .arguments = arguments_of(problem, config, launch, code.signature)};
}

}  // namespace lt
