#include "tuner/tune/verdict.hpp"

#include <algorithm>

#include "tuner/formats/common_fields.hpp"

namespace lt {

namespace {

// The last entry of a stage for this config, or for one that launches the same.
const Trial* last_entry(const Run& run, Stage stage, const Trial& like) {
  const auto found = std::ranges::find_if(run.entries.rbegin(), run.entries.rend(), [&](const Entry& entry) {
    const bool same_launch = !like.launch_hash.empty() && entry.trial.launch_hash == like.launch_hash;
    return entry.stage == stage && (same_launch || key_of(entry.trial.config) == key_of(like.config));
  });
  return found == run.entries.rend() ? nullptr : &found->trial;
}

// Whether the run measured the energy that the entry has, for configs that the spec still allows.
bool has_saved_energy(const Run& run, const Best& saved, const ProblemSpace& space) {
  const Trial* windows = last_entry(run, Stage::final_energy, {.config = saved.config});
  return windows != nullptr && saved.energy &&
         rounded(energy_of(windows->measurement).energy_uj) == saved.energy->energy_uj && space.allows(saved.config) &&
         std::ranges::all_of(saved.front, [&](const Best& point) { return space.allows(point.config); });
}

bool has_saved_rewrites(const FinalRound& round, const Best& saved) {
  const Finalist* winner = rewritten_winner_of(round, *judge(round.finalists));
  const Best& fastest = saved.fastest();
  if (winner == nullptr || !fastest.rewritten) return winner == nullptr && !fastest.rewritten;
  return key_of(winner->trial.config) == key_of(fastest.rewritten_config());
}

// Gives the finalists their samples of that run's final round, and says whether `saved` is the verdict on those and has
// all that is asked for now.
bool is_saved_verdict(const Run& run, std::vector<Finalist>& finalists, const Best& saved, const Spec& spec,
                      CountWhich metrics) {
  for (Finalist& finalist : finalists) {
    const Trial* timed = last_entry(run, Stage::final, finalist.trial);
    if (timed == nullptr || !timed->ok() || timed->measurement.is_ungated) return false;
    finalist.trial.measurement = timed->measurement;
  }
  const auto is_saved = [&](const std::string& name) { return find(saved.metrics, name) != nullptr; };
  const bool were_refused = !run.counts.empty() && run.counts.front().metrics.empty();
  const bool has_counters = metrics == CountWhich::none ||
                            (metrics == CountWhich::winner &&
                             (were_refused || (!saved.metrics.empty() && std::ranges::all_of(spec.metrics, is_saved))));
  const Finalist* winner = judge(finalists);
  const bool is_fastest = key_of(winner->trial.config) == key_of(saved.config) &&
                          rounded(winner->timing().time_us) == saved.time_us &&
                          winner->is_default == (saved.verdict != Verdict::faster);
  return has_counters && saved.rewrites_tried == spec.kernel.rewrites && keeps_conditions(saved, spec) &&
         !saved.contended && !saved.drift && !saved.default_doubted && !saved.refuted && saved.l2 == run.l2 &&
         saved.versions == run.versions && saved.measured == Measured::gpu && saved.fingerprint == run.fingerprint &&
         saved.objective == spec.goal.objective.value_or(Objective::time) &&
         (is_fastest || saved.objective == Objective::energy);
}

}  // namespace

std::optional<Decision> saved_verdict(const ProblemSpace& space, const std::vector<Config>& others,
                                      TrialRecorder& recorder, const TuneContext& context) {
  const Run* earlier = recorder.unchanged_since();
  std::optional<Best> saved = earlier != nullptr ? context.store.saved_for(recorder.run()) : std::nullopt;
  if (!saved || (!saved->audited && !context.options.measuring_worker.empty())) return std::nullopt;
  const Trial* unlisted =
      space.occupancy_api ? last_entry(*earlier, Stage::baseline, {.config = *space.occupancy_api}) : nullptr;
  FinalRound round = choose_finalists(space, recorder.evaluator(),
                                      unlisted != nullptr ? std::optional(*unlisted) : std::nullopt, others);
  const Spec& spec = space.problem.spec;
  const bool lacks_baseline = space.occupancy_api && !round.occupancy_api && !recorder.is_short_of_time();
  if (round.finalists.empty() || lacks_baseline ||
      !is_saved_verdict(*earlier, round.finalists, *saved, spec, context.options.metrics))
    return std::nullopt;
  if (!has_saved_rewrites(round, *saved)) return std::nullopt;
  if (spec.goal.needs_energy() && !has_saved_energy(*earlier, *saved, space)) return std::nullopt;
  // Code can change under one fingerprint: a new comment moves the line that `assert` reports.
  if (recorder.evaluator().code_for(saved->config).hash != saved->code_hash) return std::nullopt;
  // Counters that were refused then may be allowed now.
  const bool lacks_counters = context.options.metrics != CountWhich::none && saved->metrics.empty();
  if (lacks_counters && !context.bench.counters_error(spec.metrics)) return std::nullopt;
  round.update_baselines();
  saved->device = space.problem.device;
  return Decision{.round = std::move(round), .best = std::move(saved), .is_saved = true, .is_unchanged = true};
}

}  // namespace lt
