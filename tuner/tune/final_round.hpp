#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/tune/resume/trial_recorder.hpp"

namespace lt {

struct Finalist {
  Trial trial;  // after the round: with one sample for each turn
  bool is_default = false;
  bool is_occupancy_api = false;
  bool may_win = true;         // among plain code
  Measurement energy_windows;  // one for each turn, where its energy was measured

  Timing timing() const { return timing_of(trial.measurement.samples_us); }
  Timing energy() const { return energy_statistics(energy_windows); }
};

struct FinalRound {
  std::vector<Finalist> finalists;  // none where no config is correct
  Trial default_trial;              // as last measured
  std::optional<Trial> occupancy_api;
  double drift = 0;         // how much slower than it can the GPU ran, as a fraction
  double search_drift = 0;  // the same for timings of the search that stay in doubt

  GpuLoad load;                           // at its end
  Objective objective = Objective::time;  // that it has the figures for

  // Gives the two baselines what the finalists that stand for them have now.
  void update_baselines();
};

// The fastest trials, the fastest that set few knobs, and those of the two baselines and of `others` that are correct.
// `occupancy_api` is that baseline's trial where the search did not try it.
FinalRound choose_finalists(const ProblemSpace& space, Evaluator& evaluator, std::optional<Trial> occupancy_api,
                            const std::vector<Config>& others = {});

struct TurnLimits {
  std::size_t most = 31;
  std::size_t if_settled = SIZE_MAX;  // so many are enough where more could not change the verdict
};

// Times the finalists in turns, so that drift touches all alike, and verifies each again on every turn.
void time_in_turns(const Problem& problem, std::vector<Finalist>& finalists, Evaluator& evaluator,
                   const TurnLimits& limits = {});

// Chooses and times the finalists. It does so again without one that fails, and once more if the GPU's speed drifts.
// `others` is asked each time, with the fraction by which the search's timings are still in doubt.
FinalRound hold_final_round(const ProblemSpace& space, TrialRecorder& recorder,
                            const std::function<std::vector<Config>(double)>& others);

// A finalist whose own samples lie further apart than they do on a quiet GPU. Null if there is none.
const Finalist* unsteady_finalist(const FinalRound& round);
// Whether another process used the GPU during the round.
bool is_contended(const FinalRound& round);

// The default, unless some clearly beat it. Then, of those that noise cannot separate from the fastest of them, the one
// that sets fewest knobs.
// Null if no finalist that may win is correct.
const Finalist* judge(const std::vector<Finalist>& finalists, Timing (Finalist::*cost)() const = &Finalist::timing);

// The round's winner by its objective. For both objectives, the rest of the Pareto front follows: each is the fastest
// that takes clearly less energy than the one before. None if no finalist that may win is correct.
std::vector<Finalist> winners_of(const FinalRound& round);

// The rewritten finalist that clearly beats the `plain_winner`, or null. One that rewrites another config must also
// clearly beat those that rewrite the plain winner.
const Finalist* rewritten_winner_of(const FinalRound& round, const Finalist& plain_winner);

}  // namespace lt
