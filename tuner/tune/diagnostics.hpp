#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tuner/compile/recipe.hpp"
#include "tuner/model/trial.hpp"

// What the trials, taken together, say that no one of them does.
namespace lt {

bool has_expected_output(const Spec& spec);

using Trials = std::deque<Trial>;

// The default's block was a guess, its output was the truth, and every other block that ran disagreed with it.
bool default_is_doubted(const Spec& spec, const Config& today, const Trials& trials);

std::vector<std::string> warnings_from(const Recipe& recipe, const Config& today, const Trials& trials);

// Why the reference failed, and what to do about it.
std::string blame_reference(const Spec& spec, const Candidate& reference, const Measurement& measurement);

struct FailureGroup {
  Status status = Status::ok;
  std::size_t count = 0;
  const Trial* example = nullptr;
};
// By status, commonest first. The example has the group's commonest cause.
std::vector<FailureGroup> group_failures(const Trials& trials);

}  // namespace lt
