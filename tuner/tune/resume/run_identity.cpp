#include "tuner/tune/resume/earlier_runs.hpp"

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/hash.hpp"
#include "tuner/model/spec/live_arguments.hpp"
#include "tuner/model/wire_types.hpp"
#include "tuner/tune/evaluator.hpp"

namespace lt {
namespace {

std::string data_hash(const Problem& problem, const Gpu& gpu) {
  Hash hash;
  hash.add(wire::encode(problem.spec.tolerance)).add(gpu.driver_build);
  for (const auto& [name, argument] : all_arguments(problem.spec)) {
    hash.add(to_string(argument->compare));
    for (const std::string& file : {argument->file, argument->expected})
      hash.add(file.empty() ? "" : problem.files.at(file).hash);
  }
  if (problem.live) hash.add(problem.live->hash);
  return hash.hex();
}

}  // namespace

Run run_of(const Problem& problem, const KernelSource& kernel_source, const Candidate& reference, const Gpu& gpu) {
  const Spec& spec = problem.spec;
  const std::string data = data_hash(problem, gpu);
  const bool uses_nvrtc = !spec.is_program;
  return {.kernel = spec.kernel.name,
          .device = problem.device,
          .sizes = problem.sizes,
          .fingerprint = kernel_source.fingerprint,
          .setup_hash = Hash()
                            .add(data)
                            .add(launch_hash(reference))
                            .add(key_of(reference.config))
                            .add(uses_nvrtc ? nvrtc_build() : "")
                            .hex(),
          .data_hash = data,
          .versions = {gpu.driver_version, uses_nvrtc ? version_text(nvrtc_version()) : ""},
          .l2 = spec.l2,
          .measured = gpu.measured,
          .timeout_s = spec.timeout_s};
}

}  // namespace lt
