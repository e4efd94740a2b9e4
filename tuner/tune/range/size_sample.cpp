#include "tuner/tune/range/size_sample.hpp"

#include <algorithm>

#include "tuner/tune/search.hpp"

namespace lt {

SizeSample::SizeSample(SizePoint point, Problem problem, TuneContext& context, Clock::time_point deadline)
    : point_(std::move(point)),
      problem_(std::move(problem)),
      space_(problem_, compile_default_code(problem_, context.compiler, context.listener.checkpoint)),
      context_(context),
      deadline_(deadline),
      recorder_(space_, context.reference.beside(problem_, space_.default_code.candidate), context, deadline) {}

void SizeSample::try_each(const std::vector<Config>& configs) {
  if (evaluator_.trials().empty()) recorder_.resume();
  evaluator_.evaluate(space_.default_config());
  for (const Config& config : configs) {
    if (space_.allows(config)) evaluator_.submit(config);
  }
  evaluator_.finish_pending(Clock::time_point::max());
}

void SizeSample::adopt_crashes_of(const SizeSample& other) {
  if (&other == this) return;
  for (const Trial& trial : other.evaluator_.trials()) {
    if (has_crashed_or_hung(trial) && evaluator_.find(trial.config) == nullptr && space_.allows(trial.config))
      evaluator_.adopt({.config = trial.config, .measurement = trial.measurement});
  }
}

std::size_t SizeSample::search(const Recording& hints, std::size_t trials) {
  const Budget budget{std::min(trials, context_.options.budget.value_or(SIZE_MAX)), deadline_};
  Search search(space_, recorder_, context_, hints);
  search.run(leaving_room_to_refine(space_, budget));
  return search.tried();
}

void SizeSample::refine_knobs(std::size_t trials) {
  refine_hardware_knobs(space_, recorder_, {std::min(trials, context_.options.budget.value_or(SIZE_MAX)), deadline_});
}

std::vector<Config> SizeSample::leaders(std::size_t most) {
  std::vector<const Trial*> ranking = evaluator_.ranking();
  ranking.resize(std::min(most, ranking.size()));
  std::vector<Config> configs(ranking.size());
  std::ranges::transform(ranking, configs.begin(), &Trial::config);
  return configs;
}

const Trial& SizeSample::most_precise(const Config& config) const {
  const Trial* trial = evaluator_.find(config);
  const Trial* timed = recorder_.timed_in_turns(config);
  return timed != nullptr && trial->ok() ? *timed : *trial;
}

// A loss of 5% is a tenth of a microsecond at a small size, and one trial can be off by that much.
void SizeSample::compare(const std::vector<Config>& configs) {
  constexpr std::size_t turns = 5;
  constexpr double close = 1.15;
  try_each(configs);
  if (evaluator_.best() == nullptr) return;
  std::vector<Config> field = leaders(2);
  field.push_back(space_.default_config());
  std::ranges::copy(configs, std::back_inserter(field));
  std::vector<Finalist> untimed;
  for (const Config& config : field) {
    const Trial* trial = evaluator_.find(config);
    if (trial != nullptr && trial->ok() && trial->time_us() < close * evaluator_.best()->time_us() &&
        recorder_.timed_in_turns(config) == nullptr &&
        std::ranges::none_of(untimed, [&](const Finalist& other) { return other.trial.config == trial->config; }))
      untimed.push_back({*trial});
  }
  if (!untimed.empty()) {
    drift_ = std::max(drift_, recorder_.repeat_drifted());
    time_in_turns(problem_, untimed, evaluator_, {.most = turns});
    for (const Finalist& finalist : untimed) recorder_.record({Stage::final, finalist.trial});
  }
  best_us_ = HUGE_VAL;
  for (const Config& config : field) {
    const Trial* trial = evaluator_.find(config);
    if (trial != nullptr && trial->ok()) best_us_ = std::min(best_us_, most_precise(config).time_us());
  }
}

double SizeSample::loss_of(const Config& config) {
  const Trial* trial = evaluator_.find(config);
  if (trial == nullptr || !trial->ok()) return HUGE_VAL;
  const double best_us = std::isinf(best_us_) ? evaluator_.best()->time_us() : best_us_;
  return std::max(most_precise(config).time_us() / best_us - 1, 0.0);
}

bool SizeSample::has_fault(const Config& config) {
  const Trial* trial = evaluator_.find(config);
  return trial != nullptr && shows_a_fault(*trial);
}

std::optional<Clearance> SizeSample::audit(const Config& config, const std::vector<Bindings>& sizes_served) {
  const Trial trial = most_precise(config);
  return charged_to(context_.spent.audit_s,
                    [&] { return lt::audit(space_, trial, recorder_, context_, sizes_served); });
}

bool SizeSample::audit_sizes(const Config& config, const std::vector<Bindings>& sizes_served) {
  const Trial trial = most_precise(config);
  return charged_to(context_.spent.audit_s,
                    [&] { return lt::audit_sizes(space_, trial, recorder_, context_, sizes_served); });
}

Decision SizeSample::decide_for(const Config& config, const Clearance& clearance) {
  const bool is_default = key_of(config) == key_of(space_.default_config());
  FinalRound round{.finalists = {{.trial = most_precise(config), .is_default = is_default}},
                   .default_trial = most_precise(space_.default_config()),
                   .search_drift = drift_};
  if (!is_default && round.default_trial.ok())
    round.finalists.push_back({.trial = round.default_trial, .is_default = true});
  if (recorder_.unchanged_since() == nullptr) round.load = recorder_.gpu_load();
  warn_of_poor_timings(round, context_.listener);
  Best best = describe_choice(space_, round, round.finalists.front(), clearance, recorder_);
  return {std::move(round), std::move(best)};
}

TunedProblem SizeSample::outcome(const Decision& decision) {
  return {.problem = problem_,
          .measured = recorder_.run().measured,
          .trials = evaluator_.trials(),
          .resumed = recorder_.resumed(),
          .default_trial = decision.round.default_trial,
          .best = decision.best};
}

}  // namespace lt
