#include "tuner/tune/verdict.hpp"

#include <algorithm>

#include "tuner/model/result/untuned_knobs.hpp"
#include "tuner/model/spec/live_arguments.hpp"
#include "tuner/tune/diagnostics.hpp"

namespace lt {
namespace {

void refute_saved_winner(TrialRecorder& recorder, const TuneContext& context) {
  const Run& run = recorder.run();
  std::optional<Best> saved = context.store.saved_for(run);
  const Trial* trial = saved && run.measured == Measured::gpu ? recorder.evaluator().find(saved->config) : nullptr;
  if (trial == nullptr || !gave_wrong_output(*trial) || saved->fingerprint != run.fingerprint) return;
  saved->refuted = true;
  context.store.save(*saved);
  context.listener.warn(fmt::format("the saved winner, {}, now gives a wrong output, so the result marks it as refuted",
                                    to_string(saved->config)));
}

// A run that was asked for energy and got no figure must not replace an entry that has them.
bool would_lose_energy_figures(const ProblemSpace& space, const Best& best, TrialRecorder& recorder,
                               const TuneContext& context) {
  if (best.energy) return false;
  const std::optional<Best> saved = context.store.saved_for(recorder.run());
  if (!space.problem.spec.goal.needs_energy()) {
    if (saved && saved->energy)
      context.listener.note(
          "this entry replaces one that had energy figures; pass --objective time,energy to get them back");
    return false;
  }
  const auto is_correct = [&](const Best& entry) {
    const Trial* trial = recorder.evaluator().find(entry.config);
    return trial != nullptr && trial->ok();
  };
  if (!saved || !saved->energy || saved->fingerprint != best.fingerprint || !is_correct(*saved) ||
      !std::ranges::all_of(saved->front, is_correct))
    return false;
  context.listener.note("the result keeps its earlier entry, which has energy figures");
  return true;
}

std::optional<Energy> energy_if_measured(const Finalist& finalist) {
  return finalist.energy_windows.power_w.empty() ? std::nullopt : std::optional(energy_of(finalist.energy_windows));
}

// A result's entry, with no counters yet.
Best describe_winner(const ProblemSpace& space, const FinalRound& round, const Finalist& winner,
                     const Clearance& clearance, TrialRecorder& recorder) {
  const Problem& problem = space.problem;
  const Run& run = recorder.run();
  const Config& config = winner.trial.config;
  const Candidate candidate = candidate_of(problem, config, recorder.evaluator().code_for(config));
  const double drift = std::max(round.drift, round.search_drift);
  const auto time_of = [](const std::optional<Trial>& trial) {
    return trial && trial->ok() ? std::optional(trial->time_us()) : std::nullopt;
  };
  const auto baseline_of = [](const std::optional<Trial>& trial) {
    return trial ? std::optional(Baseline{trial->config, trial->usage}) : std::nullopt;
  };
  std::vector<std::string> not_tuned =
      untuned_knobs(recorder.evaluator().trials(), block_follows_parameters(problem.spec));
  if (problem.spec.is_program) not_tuned.clear();
  if (space.default_code.keeps_block) not_tuned = {"block"};
  const std::optional<BlockUse>& block_use = space.default_code.block_use;
  const bool are_all_free = !problem.sizes.empty() && clearance.free_sizes.size() == problem.sizes.size();
  std::vector<std::string> conditions;
  const auto may_vary = [&](const std::string& name) {
    return std::ranges::count(clearance.free_sizes, name) > 0 || find(problem.spec.size_ranges, name) != nullptr;
  };
  for (const Expression& condition : problem.spec.launch.where) {
    if (std::ranges::any_of(condition.names(), may_vary)) conditions.push_back(condition.canonical_text());
  }
  const auto of_default = std::ranges::find_if(round.finalists, &Finalist::is_default);
  const Verdict gain = round.objective == Objective::energy ? Verdict::less_energy : Verdict::faster;
  return {.device = problem.device,
          .sizes = problem.sizes,
          .lengths = lengths_of(problem),
          .config = config,
          .grid = candidate.launch.grid,
          .shared_bytes = candidate.launch.shared_bytes,
          .cluster = candidate.launch.cluster,
          .time_us = winner.timing().time_us,
          .spread_us = winner.timing().spread_us,
          .default_us = time_of(round.default_trial),
          .occupancy_api_us = time_of(round.occupancy_api),
          .verdict = !winner.is_default  ? gain
                     : not_tuned.empty() ? Verdict::tie
                                         : Verdict::not_tuned,
          .not_tuned = not_tuned,
          .why_block_matters =
              block_use && std::ranges::count(not_tuned, "block") > 0 ? block_use->why_it_matters : std::nullopt,
          .has_one_block = space.default_code.keeps_block,
          .audited = clearance.is_audited,
          .other_sizes = are_all_free,
          .free_sizes = are_all_free ? std::vector<std::string>() : clearance.free_sizes,
          .cleared_where = conditions,
          .default_doubted = default_is_doubted(problem, space.default_config(), recorder.evaluator().trials()),
          .drift = drift > 0 ? std::optional(100 * drift) : std::nullopt,
          .contended = is_contended(round),
          .l2 = run.l2,
          .measured = run.measured,
          .fingerprint = run.fingerprint,
          .code_hash = candidate.code_hash,
          .versions = run.versions,
          .usage = winner.trial.usage.value_or(Usage()),
          .default_baseline = baseline_of(round.default_trial),
          .occupancy_api_baseline = baseline_of(round.occupancy_api),
          .objective = round.objective,
          .energy = energy_if_measured(winner),
          .default_energy = of_default != round.finalists.end() ? energy_if_measured(*of_default) : std::nullopt};
}

// Gives `best` the round's rewritten winner, if it has one. That may be a rewrite of another config, whose plain code
// runs where a guard fails, and so must pass the audit too. False if it does not.
bool add_rewritten_winner(Best& best, const ProblemSpace& space, const FinalRound& round, RewriteSearch& rewrites,
                          TrialRecorder& recorder, TuneContext& context) {
  best.rewrites_tried = space.problem.spec.kernel.rewrites;
  const Finalist* winner = rewritten_winner_of(round, winners_of(round).front());
  if (winner == nullptr) return true;
  if (have_same_plain_code(winner->trial.config, best.config)) {
    best.rewritten = rewrites.describe(*winner);
    return true;
  }
  const Trial& trial = rewrites.plain_trial_of(winner->trial.config);
  if (!trial.ok()) return false;
  Finalist plain = *std::ranges::find(round.finalists, trial.launch_hash,
                                      [](const Finalist& each) { return each.trial.launch_hash; });
  plain.trial.config = trial.config;  // a config with the same launch may have stood for it
  const std::optional<Clearance> clearance = audit_once(space, plain.trial, recorder, context);
  if (!clearance) return false;
  Best& other = best.other_rewritten.emplace_back(describe_choice(space, round, plain, *clearance, recorder));
  other.rewrites_tried = best.rewrites_tried;
  other.rewritten = rewrites.describe(*winner);
  return true;
}

}  // namespace

void refute_saved_leaves(TrialRecorder& recorder, const TuneContext& context) {
  const Run& run = recorder.run();
  for (const Best& leaf : run.measured == Measured::gpu ? context.store.leaves_for(run) : std::vector<Best>()) {
    const Trial* trial = recorder.evaluator().find(leaf.config);
    if (trial == nullptr || !shows_a_fault(*trial) || trial->measurement.should_retry() ||
        leaf.fingerprint != run.fingerprint || leaf.refuted)
      continue;
    context.store.refute_leaves_like(leaf);
    context.listener.warn(fmt::format("the saved config for {}, {}, {} at {}, and is marked so; tune the range again",
                                      to_string(leaf.serves), to_string(leaf.config),
                                      gave_wrong_output(*trial) ? "is wrong" : "fails", to_string(run.sizes)));
  }
}

Best describe_choice(const ProblemSpace& space, const FinalRound& round, const Finalist& chosen,
                     const Clearance& clearance, TrialRecorder& recorder) {
  Best best = describe_winner(space, round, chosen, clearance, recorder);
  const Trial& standard = round.default_trial;
  if (standard.ok() && !clearly_faster(chosen.timing(), timing_of(standard.measurement.samples_us)))
    best.verdict = Verdict::tie;
  return best;
}

void warn_of_poor_timings(const FinalRound& round, const Listener& listener) {
  const Finalist* unsteady = unsteady_finalist(round);
  std::string spread;
  if (unsteady != nullptr) {
    const auto [least, most] = std::ranges::minmax(unsteady->trial.measurement.samples_us);
    spread = fmt::format("{} took from {} to {} in the final round", to_string(unsteady->trial.config),
                         time_text(least), time_text(most));
  }
  if (is_contended(round)) {
    const int others = round.load.other_processes.value_or(0);
    listener.warn(fmt::format(
        "another process is using the GPU{}, so these times cannot be trusted{}. The result is marked as contended, "
        "and the next run measures again",
        others > 0 ? fmt::format(" (NVML lists {})", counted(static_cast<std::uint64_t>(others), "other")) : "",
        spread.empty() ? "" : ": " + spread));
  } else if (unsteady != nullptr) {
    listener.warn(spread + ", so a small gain may be noise");
  }
  if (round.drift > 0) {
    listener.warn(
        fmt::format("the GPU's speed drifted by {:.0f}% in the final round, so its times may be too long; tune again "
                    "when the GPU is quiet",
                    100 * round.drift));
  }
  if (std::ranges::any_of(round.finalists, [](const Finalist& each) { return each.trial.measurement.is_ungated; }))
    listener.warn(ungated_warning("the final round"));
}

std::optional<Decision> reach_verdict(const ProblemSpace& space, FinalRound round, RewriteSearch& rewrites,
                                      TrialRecorder& recorder, TuneContext& context) {
  std::vector<Best> winners;
  for (const Finalist& winner : winners_of(round)) {
    const std::optional<Clearance> clearance = audit_once(space, winner.trial, recorder, context);
    if (!clearance) return std::nullopt;
    winners.push_back(describe_winner(space, round, winner, *clearance, recorder));
  }
  if (!winners.empty() && !add_rewritten_winner(winners.front(), space, round, rewrites, recorder, context))
    return std::nullopt;
  refute_saved_leaves(recorder, context);
  if (winners.empty()) {
    refute_saved_winner(recorder, context);
    return Decision{std::move(round)};
  }
  if (!context.has_more_problems) context.racecheck.stop();
  warn_of_poor_timings(round, context.listener);
  Best best = winners.front();
  best.front.assign(winners.begin() + 1, winners.end());
  if (best.contended) recorder.invalidate_timings();
  count_finalists(space.problem, round.finalists, recorder, context, best);
  for (Best& other : best.other_rewritten) count_finalists(space.problem, round.finalists, recorder, context, other);
  const bool is_saved = !would_lose_energy_figures(space, best, recorder, context) && context.store.save(best);
  return Decision{std::move(round), std::move(best), is_saved};
}

}  // namespace lt
