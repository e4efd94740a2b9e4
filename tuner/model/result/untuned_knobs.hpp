#pragma once

#include <string>
#include <vector>

#include "tuner/model/result/trial.hpp"

namespace lt {

// "block", and the parameters, of which verification rejected nearly every value.
std::vector<std::string> untuned_knobs(const Trials& trials, bool block_follows_parameters);

struct UntunedExplanation {
  std::string cause;
  std::string advice;  // what would admit the rejected values
};
std::vector<UntunedExplanation> explain_untuned(const std::vector<std::string>& knobs, const Trials& trials);

}  // namespace lt
