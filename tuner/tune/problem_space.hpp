#pragma once

#include "tuner/compile/default_code.hpp"

namespace lt {

// A problem, with what its default's code shows: which configs may win, and which two they are set against.
struct ProblemSpace {
  // Refuses a problem that has no config.
  ProblemSpace(const Problem& tuned, DefaultCode compiled_default);

  const Config& default_config() const { return default_code.candidate.config; }
  // Whether the spec lets this config win. Every trial's config is such a one.
  bool allows(const Config& config) const;

  const Problem& problem;
  DefaultCode default_code;
  ConfigSpace configs;
  std::optional<Config> occupancy_api;
};

}  // namespace lt
