#pragma once

#include <string>
#include <vector>

#include "tuner/compile/kernel_source.hpp"
#include "tuner/model/result/trial.hpp"

// What the trials, taken together, say that no one of them does.
namespace lt {

bool has_expected_output(const Problem& problem);

// The default's block was a guess, its output was the truth, and every other block that ran disagreed with it.
bool default_is_doubted(const Problem& problem, const Config& default_config, const Trials& trials);

std::vector<std::string> diagnostics_of(const Problem& problem, const KernelSource& kernel_source,
                                        const Config& default_config, const Trials& trials);

std::string ungated_warning(std::string_view what);

// Why the reference failed, and what to do about it.
std::string explain_reference_failure(const Spec& spec, const Candidate& reference, const Measurement& measurement);

}  // namespace lt
