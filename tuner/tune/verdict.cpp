#include "tuner/tune/verdict.hpp"

#include <algorithm>

#include "tuner/model/spec/live_arguments.hpp"
#include "tuner/tune/diagnostics.hpp"

namespace lt {
namespace {

// Sizes that no tile divides, each a little below its own so that no limit is passed. Small sizes are settings, such as
// a filter's width, and stay. Data from a file fits only its own sizes, and a program's gives way to the spec's.
std::optional<Problem> at_ragged_sizes(Problem problem) {
  constexpr std::int64_t least_length = 64;
  bool changed = false;
  problem.live.reset();
  for (auto& [name, value] : problem.sizes) {
    const auto* length = value.get_if<std::int64_t>();
    if (length == nullptr || *length < least_length) continue;
    value = {(*length - 3) | 1};
    changed = true;
  }
  return changed && problem.files.empty() ? std::optional(std::move(problem)) : std::nullopt;
}

// This goes last: the reference is replaced, and may crash at a size that it was not written for.
bool holds_at_other_sizes(const ProblemSpace& space, const Config& winner, TrialRecorder& recorder,
                          TuneContext& context) {
  const std::optional<Problem> ragged = at_ragged_sizes(space.problem);
  if (!ragged) return false;
  try {
    for (const Config& config : {winner, space.default_config()}) {
      const bool has_sizes_compiled_in =
          context.compiler.variant_key(*ragged, config) != context.compiler.variant_key(space.problem, config);
      if (has_sizes_compiled_in || !meets_where(*ragged, config)) return false;
    }
    const Candidate ragged_default =
        candidate_of(*ragged, space.default_config(), recorder.evaluator().code_for(space.default_config()));
    const Candidate reference = context.reference.beside(*ragged, ragged_default);
    if (charged_to(context.spent.gpu_s, [&] { return recorder.prepare(reference); }).measurement.status != Status::ok)
      return false;
    const Trial trial = recorder.evaluator().measure(*ragged, winner, Stage::ragged);
    recorder.record({Stage::ragged, trial});
    return trial.ok();
  } catch (const Error& error) {
    if (error.cause() != Cause::bad_input) throw;
    return false;  // a rule of the spec does not take these sizes
  }
}

void refute_saved_winner(TrialRecorder& recorder, const TuneContext& context) {
  const Run& run = recorder.run();
  std::optional<Best> saved = context.store.saved_for(run);
  const Trial* trial = saved && run.measured == Measured::gpu ? recorder.evaluator().find(saved->config) : nullptr;
  if (trial == nullptr || !gave_wrong_output(*trial) || saved->fingerprint != run.fingerprint) return;
  saved->refuted = true;
  context.store.save(*saved);
  context.listener.warn(fmt::format("the saved winner, {}, is wrong now, and is marked so", to_string(saved->config)));
}

Best describe_winner(const ProblemSpace& space, const FinalRound& round, const Finalist& winner,
                     TrialRecorder& recorder) {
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
          .verdict = winner.is_default ? Verdict::tie : Verdict::faster,
          .default_doubted = default_is_doubted(problem.spec, space.default_config(), recorder.evaluator().trials()),
          .drift = drift > 0 ? std::optional(100 * drift) : std::nullopt,
          .l2 = run.l2,
          .measured = run.measured,
          .fingerprint = run.fingerprint,
          .code_hash = candidate.code_hash,
          .versions = run.versions,
          .usage = *winner.trial.usage,
          .default_baseline = baseline_of(round.default_trial),
          .occupancy_api_baseline = baseline_of(round.occupancy_api)};
}

void warn_of_poor_timings(const FinalRound& round, const Listener& listener) {
  if (round.drift > 0) {
    listener.warn(
        fmt::format("the GPU's pace drifted by {:.0f}% in the final round, so its times may be too long; tune again "
                    "when the GPU is quiet",
                    100 * round.drift));
  }
  if (std::ranges::any_of(round.finalists, [](const Finalist& each) { return each.trial.measurement.is_ungated; }))
    listener.warn(ungated_warning("the final round"));
}

}  // namespace

Decision reach_verdict(const ProblemSpace& space, FinalRound round, TrialRecorder& recorder, TuneContext& context) {
  const Finalist* winner = judge(round.finalists);
  if (winner == nullptr) {
    refute_saved_winner(recorder, context);
    return {std::move(round)};
  }
  warn_of_poor_timings(round, context.listener);
  Best best = describe_winner(space, round, *winner, recorder);
  charged_to(context.spent.gpu_s, [&] {
    count_finalists(space.problem, recorder.run(), round.finalists, recorder.evaluator(), context, best);
  });
  best.other_sizes = holds_at_other_sizes(space, best.config, recorder, context);
  const bool is_saved = context.store.save(best);
  return {std::move(round), std::move(best), is_saved};
}

}  // namespace lt
