#include "tuner/tune/rewrite/rewrite_search.hpp"

#include <algorithm>

#include "tuner/compile/rewrite.hpp"
#include "tuner/tune/audit/audit.hpp"

namespace lt {
namespace {

constexpr double least_gain = 1.01;

// One for each of `rewrite_names`.
std::vector<Rewrites> without_each(const Rewrites& rewrites) {
  std::vector<Rewrites> all;
  for (const std::string& name : rewrite_names()) all.push_back(without(rewrites, name));
  return all;
}

bool is_clearly_faster(const Trial& a, const Trial& b) {
  return clearly_faster(timing_of(a.measurement.samples_us), timing_of(b.measurement.samples_us));
}

// The plain trials that are worth rewriting. The first is the one that the final round is likely to pick. The plain
// code of any of them may come to run, where a guard fails, so none is much slower than that, or slower than the
// default.
std::vector<const Trial*> plain_leaders(const ProblemSpace& space, const Evaluator& evaluator) {
  constexpr std::size_t most = 8;
  constexpr double margin = 1.25;
  const Trial* default_trial = evaluator.find(space.default_config());
  const std::vector<const Trial*> ranking = evaluator.ranking();
  std::vector<const Trial*> tied = ranking;
  std::erase_if(tied, [&](const Trial* trial) { return is_clearly_faster(*ranking.front(), *trial); });
  const bool is_tie = default_trial->ok() && !is_clearly_faster(*ranking.front(), *default_trial);
  std::vector<const Trial*> leaders{is_tie ? default_trial : std::ranges::min(tied, {}, [](const Trial* trial) {
    return trial->config.knobs_set();
  })};

  // Only `run` ships the rewritten code of a kernel with variables, and it keeps the program's own config.
  const Candidate& standard = space.default_code.candidate;
  const bool may_differ = standard.variables.empty() && space.problem.spec.constants.empty();
  for (const Trial* trial : ranking) {
    if (leaders.size() == most || trial->time_us() > margin * ranking.front()->time_us() ||
        (default_trial->ok() && is_clearly_faster(*default_trial, *trial)) || (!may_differ && trial != ranking.front()))
      break;
    const auto is_alike = [&](const Trial* other) {
      const Config& a = trial->config;
      const Config& b = other->config;
      return trial == ranking.front() ? have_same_plain_code(a, b) || trial->launch_hash == other->launch_hash
                                      : a.block == b.block && a.parameters == b.parameters;
    };
    if (std::ranges::none_of(leaders, is_alike)) leaders.push_back(trial);
  }
  return leaders;
}

}  // namespace

RewriteSearch::RewriteSearch(const ProblemSpace& space, TrialRecorder& recorder, TuneContext& context,
                             const Budget& budget)
    : space_(space),
      recorder_(recorder),
      context_(context),
      is_on_(!space.problem.spec.kernel.rewrites.empty()),
      budget_(budget),
      third_of_time_((budget.deadline - Clock::now()) / 3),
      bit_check_(space.problem, recorder, context) {}

Budget RewriteSearch::plain_budget() const {
  if (!is_on_) return budget_;
  const std::size_t rewritten = std::max(budget_.trials / 2, evaluator_.rewritten_trials().size());
  return {budget_.trials - std::min(rewritten, budget_.trials), budget_.deadline - 2 * third_of_time_};
}

const RewriteSearch::Plain& RewriteSearch::plain_of(const Config& config) const {
  return *std::ranges::find_if(plains_,
                               [&](const Plain& plain) { return have_same_plain_code(plain.trial->config, config); });
}

const RewriteSearch::Plain* RewriteSearch::analysed(const Trial& trial) {
  const auto known = std::ranges::find_if(
      plains_, [&](const Plain& plain) { return have_same_plain_code(plain.trial->config, trial.config); });
  if (known != plains_.end()) {
    if (!known->trial->ok()) known->trial = &trial;  // only its register cap was wrong
    return &*known;
  }
  const Problem& problem = space_.problem;
  const Listener& listener = context_.listener;
  const Code code = charged_to(context_.spent.compile_s, [&] {
    return wait_for(context_.compiler.compile(problem, trial.config, /*keep_ptx=*/true), listener.checkpoint);
  });
  if (!code.output.ok) return nullptr;  // the compile of an earlier run's trial may fail now
  const Candidate candidate = candidate_of(problem, trial.config, code);
  KernelAnalysis analysis = analyse_kernel(problem.spec, code, candidate);
  context_.options.limit_assumptions(analysis.assumptions);
  if (analysis.ptx_error) {
    if (plains_.empty())
      listener.warn("nothing was rewritten, since " + *analysis.ptx_error + "; tune the kernel's source or its PTX");
    return nullptr;
  }
  if (const RewriteErrors& errors = analysis.rewrite_errors; errors.reshape && plains_.empty()) {
    listener.note("rewrites will not move the kernel's threads between blocks, since " + *errors.reshape);
    if (errors.coarsen_blocks && errors.coarsen_blocks != errors.reshape)
      listener.note("the kernel's blocks cannot be coarsened, since " + *errors.coarsen_blocks);
  }
  evaluator_.set_assumptions(trial.config, analysis.assumptions);
  return &plains_.emplace_back(Plain{&trial, {problem, std::move(analysis), candidate}});
}

Config RewriteSearch::with(const Config& config, const Rewrites& rewrites) const {
  return rewrites == Rewrites() ? plain_trial_of(config).config : with_rewrites(config, rewrites);
}

void RewriteSearch::submit(const Config& config, const std::vector<Rewrites>& all, const Budget& budget) {
  for (const Rewrites& rewrites : all) {
    recorder_.submit_rewritten(with(config, rewrites), evaluator_.count() + evaluator_.pending() < budget.trials);
  }
}

void RewriteSearch::wait_for_trials(const Budget& budget) {
  recorder_.plan(evaluator_.pending());
  evaluator_.finish_pending(budget.deadline);
}

void RewriteSearch::try_each(const Config& config, const std::vector<Rewrites>& all, const Budget& budget) {
  submit(config, all, budget);
  wait_for_trials(budget);
}

double RewriteSearch::gain_over(const Config& other, const Config& own) const {
  const Trial* trial = evaluator_.find(other);
  return trial != nullptr && trial->ok() ? trial->time_us() / evaluator_.find(own)->time_us() : HUGE_VAL;
}

bool RewriteSearch::is_eligible(const Trial& trial) {
  const Trial& plain = plain_trial_of(trial.config);
  return trial.ok() && plain.ok() && trial.launch_hash != plain.launch_hash && bit_check_.passes(trial, plain);
}

Config RewriteSearch::leader(const Config& plain) {
  for (const Trial* trial : evaluator_.rewritten_ranking()) {
    if (gain_over(plain, trial->config) <= 1) break;
    if (is_eligible(*trial)) return trial->config;
  }
  return plain;
}

// Tries each way to group the threads, and then follows the leader while a step gains something.
Config RewriteSearch::climb(const Config& plain, const Budget& budget) {
  constexpr int most_steps = 4;
  try_each(plain, plain_of(plain).proposals.first(), budget);
  Config leading = leader(plain);
  for (int step = 0; step < most_steps; ++step) {
    try_each(leading, plain_of(leading).proposals.neighbours_of(leading.rewrites), budget);
    const Config before = std::exchange(leading, leader(plain));
    if (gain_over(before, leading) < least_gain) break;
  }
  return leading;
}

// A config that lost as plain code may win once it is rewritten, as a wide tile does when its bounds are constants.
Config RewriteSearch::try_on_others(const std::vector<const Trial*>& others, const Config& leading,
                                    const Budget& budget) {
  if (Clock::now() >= budget.deadline) return leading;
  for (const Trial* trial : others) context_.compiler.compile(space_.problem, trial->config, /*keep_ptx=*/true);
  for (const Trial* trial : others) {
    if (const Plain* plain = Clock::now() < budget.deadline ? analysed(*trial) : nullptr)
      submit(trial->config, plain->proposals.learned_from(leading.rewrites), budget);
  }
  wait_for_trials(budget);
  const Config next = leader(plain_trial_of(leading).config);
  return gain_over(leading, next) < least_gain ? leading : climb(plain_trial_of(next).config, budget);
}

// Drops the assumptions that gain nothing, since each is a reason to fall back to the plain code.
Config RewriteSearch::weakened(const Config& config) {
  const Rewrites& rewrites = config.rewrites;
  const RewriteProposals& proposals = plain_of(config).proposals;
  std::vector<Rewrites> fewer = without_each(rewrites);
  for (const std::string& name : rewrites.specialise)
    std::ranges::copy(proposals.assuming_less_of(name, rewrites), std::back_inserter(fewer));
  try_each(config, fewer, {budget_.trials - 1, budget_.deadline});
  const auto is_as_fast = [&](const Rewrites& other) { return gain_over(with(config, other), config) < least_gain; };
  Rewrites weakest = rewrites;
  for (const std::string& name : rewrites.specialise) {
    const std::vector<Rewrites> options = proposals.assuming_less_of(name, rewrites);
    const auto found = std::ranges::find_if(options, is_as_fast);
    if (found != options.end())
      weakest = proposals.assuming_less_of(name, weakest).at(static_cast<std::size_t>(found - options.begin()));
  }
  for (const std::string& name : rewrite_names()) {
    if (is_as_fast(without(rewrites, name))) weakest = without(weakest, name);
  }
  try_each(config, {weakest}, budget_);
  return with(config, weakest);
}

// A config that is fast because it is wrong would take the whole budget. A run that has nothing new to do must not
// launch, so an earlier run's audit stands until the verdict.
std::vector<const Trial*> RewriteSearch::audited_leaders() {
  while (evaluator_.best() != nullptr) {
    std::vector<const Trial*> leaders = plain_leaders(space_, evaluator_);
    const Trial first = *leaders.front();
    if ((recorder_.unchanged_since() != nullptr && recorder_.has_been_audited(first)) ||
        audit_once(space_, first, recorder_, context_))
      return leaders;
  }
  return {};
}

void RewriteSearch::run() {
  if (!is_on_) return;
  // The final round would measure it, and it may win.
  if (const auto& pick = space_.occupancy_api;
      pick && space_.allows(*pick) && evaluator_.count() < budget_.trials && !recorder_.is_short_of_time())
    evaluator_.evaluate(*pick);
  const std::vector<const Trial*> plain = audited_leaders();
  if (plain.empty() || analysed(*plain.front()) == nullptr) return;
  // A slow kernel's trials or audits may have taken all the time, and an earlier run's plain trials all the budget.
  budget_.deadline = std::max(budget_.deadline, Clock::now() + third_of_time_ / 2);
  if (evaluator_.rewritten_trials().empty() && evaluator_.count() >= budget_.trials)
    budget_.trials = evaluator_.count() + budget_.trials / 2;
  const std::size_t trials_left = budget_.trials - std::min(budget_.trials, evaluator_.count());
  const Budget before_weakening{budget_.trials - trials_left / 4,
                                budget_.deadline - (budget_.deadline - Clock::now()) / 6};
  const Config leading = climb(plain.front()->config, before_weakening);
  weakest_ = weakened(try_on_others({plain.begin() + 1, plain.end()}, leading, before_weakening));
}

std::vector<Config> RewriteSearch::leaders(double drift) {
  constexpr std::size_t most = 4;
  constexpr double margin = 1.1;
  if (evaluator_.best() == nullptr) return {};
  std::vector<const Trial*> ranking = evaluator_.rewritten_ranking();
  if (const Trial* trial = weakest_ && weakest_->is_rewritten() ? evaluator_.find(*weakest_) : nullptr)
    ranking.insert(ranking.begin(), trial);
  std::vector<const Trial*> chosen;
  std::vector<Config> configs;
  for (const Trial* trial : ranking) {
    if (chosen.size() == most || !trial->ok() || trial->time_us() >= (1 + drift) * evaluator_.best()->time_us())
      continue;
    const auto rules_out = [&](const Trial* other) {
      return other->launch_hash == trial->launch_hash || trial->time_us() > (margin + drift) * other->time_us();
    };
    if (std::ranges::any_of(chosen, rules_out) || !is_eligible(*trial)) continue;
    chosen.push_back(trial);
    configs.insert(configs.end(), {plain_trial_of(trial->config).config, trial->config});
  }
  return configs;
}

Rewritten RewriteSearch::describe(const Finalist& winner) {
  const Config& config = winner.trial.config;
  const std::vector<Rewrites> fewer = without_each(config.rewrites);
  try_each(config, fewer, {budget_.trials, std::max(budget_.deadline, Clock::now() + third_of_time_ / 4)});
  Rewritten rewritten{config.rewrites, rewrite_plan_of(evaluator_.rewritten_problem(config), config).guards,
                      winner.timing().time_us, winner.timing().spread_us, winner.trial.code_hash};
  for (std::size_t index = 0; index < fewer.size(); ++index) {
    const double gain = gain_over(with(config, fewer[index]), config);
    if (fewer[index] != config.rewrites && std::isfinite(gain))
      rewritten.gains.push_back({rewrite_names()[index], gain});
  }
  return rewritten;
}

}  // namespace lt
