#include "tuner/tune/problem_space.hpp"

#include "tuner/model/space/baselines.hpp"

namespace lt {

ProblemSpace::ProblemSpace(const Problem& tuned, DefaultCode compiled_default)
    : problem(tuned), default_code(std::move(compiled_default)), configs(problem, default_code.blocks) {
  require_a_config(problem, configs.space());
  if (problem.spec.is_program) return;
  occupancy_api = occupancy_api_config(problem, configs, default_config(), default_code.candidate.resources);
  if (occupancy_api && default_code.has_hopeless_blocks && !allows(*occupancy_api)) occupancy_api.reset();
}

bool ProblemSpace::allows(const Config& config) const {
  const auto without_derived_knobs = [this](Config stripped) {
    if (default_code.derives_caps) stripped.max_registers.reset();
    if (default_code.derives_carveouts) stripped.carveout.reset();
    return stripped;
  };
  const Config listed = without_derived_knobs(config);
  return key_of(listed) == key_of(without_derived_knobs(default_config())) || configs.point_of(listed);
}

}  // namespace lt
