#include <algorithm>

#include "tuner/model/baselines.hpp"
#include "tuner/run/explore.hpp"
#include "tuner/run/hints.hpp"

namespace lt {
namespace {

// A time limit may end the run before the budget does, so the likeliest configs must come first.
std::string strategy_for(const TuneOptions& options) {
  return options.strategy == "auto" && options.time_limit_s ? "bayes" : options.strategy;
}

std::size_t budget_for(const TuneOptions& options, const Space& space) {
  return options.budget ? *options.budget : default_budget(options.strategy, space);
}

// A strategy that learns does best knowing all results but those still compiling, and a few more keep the cores busy
// while one is measured.
std::size_t near_sight(const TuneOptions& options) { return static_cast<std::size_t>(options.compiling.jobs) * 3 / 2; }

// One that does not may run far ahead, which keeps the cores busy when many configs share a compile.
std::size_t in_flight_for(const TuneOptions& options, const Strategy& strategy) {
  return strategy.learns() ? near_sight(options)
                           : near_sight(options) + std::min<std::size_t>(20 * near_sight(options), 512);
}

std::unique_ptr<Strategy> strategy_over(const Space& space, const TuneOptions& options, std::vector<Outcome> hints) {
  return make_strategy(strategy_for(options), space,
                       {options.seed, budget_for(options, space), near_sight(options), std::move(hints)});
}

}  // namespace

std::vector<Config> opening_of(const Problem& problem, const Config& today, const TuneOptions& options,
                               const Recording& hints) {
  const ConfigSpace configs(problem, automatic_blocks(problem, problem.device.max_threads_per_block, false));
  const std::unique_ptr<Strategy> strategy = strategy_over(configs.space(), options, hints_for(configs.space(), hints));
  if (const std::optional<Point> point = configs.point_of(today)) strategy->tell({*point, 1.0});
  std::vector<Config> opening;
  for (std::size_t left = std::min(in_flight_for(options, *strategy), options.budget.value_or(SIZE_MAX) - 1); left > 0;
       --left) {
    const std::optional<Point> point = strategy->ask();
    if (!point) break;
    try {
      Config config = configs.config_at(*point);
      if (!obstacle_before_compiling(problem, config)) opening.push_back(std::move(config));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its trial will say why
    }
  }
  return opening;
}

Search::Search(const ConfigSpace& configs, Evaluator& evaluator, const TuneOptions& options, std::vector<Outcome> hints,
               TimeSpent& spent)
    : configs_(configs),
      evaluator_(evaluator),
      spent_(spent),
      may_settle_(!options.budget),
      budget_(budget_for(options, configs.space())),
      strategy_(strategy_over(configs.space(), options, std::move(hints))) {
  in_flight_ = in_flight_for(options, *strategy_) + evaluator.gpu_count() - 1;
  budget_ = std::min<std::size_t>(budget_, configs.space().count().value_or(budget_));
  for (const Trial& trial : evaluator.trials()) tell(trial);
}

void Search::tell(const Trial& trial) {
  const std::optional<Point> point = configs_.point_of(trial.config);
  if (!point) return;
  strategy_->tell({*point, trial.ok() ? std::optional(trial.time_us()) : std::nullopt});
  ++tried_;
}

bool Search::is_hopeless() const {
  constexpr std::size_t enough_failures = 50;
  return may_settle_ && evaluator_.best() == nullptr && evaluator_.failed() >= enough_failures;
}

void Search::run(const Allowance& allowance) {
  const auto wants_more = [&] {
    const std::size_t pending = evaluator_.pending();
    return pending < in_flight_ && tried_ + pending < budget_ &&
           evaluator_.trials().size() + pending < allowance.trials && !(may_settle_ && strategy_->settled());
  };
  while (Clock::now() < allowance.deadline && !is_hopeless()) {
    for (std::optional<Point> point;
         wants_more() && (point = charged_to(spent_.search_s, [&] { return strategy_->ask(); }));) {
      // Two listed shapes may come to the same block at some parameters.
      if (!evaluator_.submit(configs_.config_at(*point))) strategy_->tell({*point, std::nullopt});
    }
    const Trial* trial = evaluator_.next(allowance.deadline);
    if (trial == nullptr) break;
    tell(*trial);
  }
  evaluator_.abandon_pending();
}

}  // namespace lt
