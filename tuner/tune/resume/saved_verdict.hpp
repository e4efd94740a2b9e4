#pragma once

#include <optional>
#include <vector>

#include "tuner/model/journal.hpp"
#include "tuner/run/final_round.hpp"
#include "tuner/run/options.hpp"

// What the last run of the same setup left, for a run that has nothing new to measure.
namespace lt {

// The last entry of a stage for this config, or for one that launches the same.
const Trial* recall(const Run& run, Stage stage, const Trial& like);

// The fastest of its controls.
const Trial* calmest_control(const Run& run);

// Gives the finalists their samples of that run's final round, and says whether `saved` is the verdict on those and has
// all that is asked for now.
bool recall_verdict(const Run& run, std::vector<Finalist>& finalists, const Best& saved, const Spec& spec,
                    CountWhich metrics);

}  // namespace lt
