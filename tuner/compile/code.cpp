#include "tuner/compile/code.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

#include "tuner/compile/rewrite.hpp"
#include "tuner/model/spec/buffer.hpp"
#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/model/spec/live_arguments.hpp"

namespace lt {
namespace {

// NVRTC emits a variable for every constant in a header, over a thousand with CUB. A launch can change only one that
// the PTX names outside its declaration.
std::vector<std::string> changeable_variables(const Cubin& cubin, std::string_view ptx) {
  std::map<std::string_view, int> mentions;
  for (const CubinVariable& variable : cubin.variables) {
    if (!variable.constant) mentions[variable.symbol] = 0;
  }
  const auto in_symbol = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; };
  for (const auto* start = ptx.begin(); start != ptx.end();) {
    const auto* const end = std::find_if_not(start, ptx.end(), in_symbol);
    if (const auto found = mentions.find({start, end}); found != mentions.end()) ++found->second;
    start = std::find_if(end, ptx.end(), in_symbol);
  }
  std::vector<std::string> variables;
  for (const auto& [symbol, count] : mentions) {
    if (count != 1) variables.emplace_back(symbol);  // 0: a cubin came without PTX
  }
  return variables;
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
                          .required_block = kernel.required_block,
                          .required_cluster = kernel.required_cluster,
                          .grid_unit = kernel.grid_unit},
            .threads_cooperate = kernel.barriers > 0 || kernel.uses_warp_collectives || kernel.static_shared_bytes > 0,
            .has_register_cap = kernel.max_registers.has_value()};
  code.variables = changeable_variables(cubin, output.ptx);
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
  const Launch launch = launch_of(problem, config, code.resources);
  Arguments arguments = arguments_of(problem, config, launch, code.signature);
  return {.config = config,
          .cubin = code.output.cubin,
          .symbol = code.symbol,
          .variables = code.variables,
          .code_hash = code.hash,
          .resources = code.resources,
          .launch = rewritten_launch(launch, config.rewrites),
          .arguments = problem.live ? with_live_data(arguments, *problem.live) : std::move(arguments),
          .limits = problem.spec.limits};
}

}  // namespace lt
