#include <algorithm>

#include "tuner/run/explore.hpp"

namespace lt {
namespace {

// A time limit may end the run before the budget does, so the likeliest configs must come first.
std::string strategy_for(const TuneOptions& options) {
  return options.strategy == "auto" && options.time_limit_s ? "bayes" : options.strategy;
}

// A strategy that learns does best knowing all results but those still compiling. One that does not may run far ahead,
// which keeps the cores busy when many configs share a compile.
std::size_t in_flight_for(const TuneOptions& options, const Space& space, std::size_t budget) {
  const std::optional<std::uint64_t> count = space.count();
  const std::string name = strategy_for(options);
  const bool blind = name == "exhaustive" || name == "random" || (name == "auto" && count && *count <= budget);
  return static_cast<std::size_t>(options.compiling.jobs) * (blind ? 32 : 1);
}

}  // namespace

Search::Search(const ConfigSpace& configs, Evaluator& evaluator, const TuneOptions& options, std::vector<Outcome> hints)
    : configs_(configs),
      evaluator_(evaluator),
      may_settle_(!options.budget),
      budget_(options.budget ? *options.budget : default_budget(options.strategy, configs.space())),
      in_flight_(in_flight_for(options, configs.space(), budget_)),
      strategy_(make_strategy(strategy_for(options), configs.space(),
                              {options.seed, budget_, in_flight_, std::move(hints)})) {
  budget_ = std::min<std::size_t>(budget_, configs.space().count().value_or(budget_));
  for (const Trial& trial : evaluator.trials()) tell(trial);
}

void Search::tell(const Trial& trial) {
  const std::optional<Point> point = configs_.point_of(trial.config);
  if (!point) return;
  strategy_->tell({*point, trial.ok() ? std::optional(trial.time_us()) : std::nullopt});
  ++tried_;
}

void Search::run(const Allowance& allowance) {
  const auto wants_more = [&] {
    const std::size_t pending = evaluator_.pending();
    return pending < in_flight_ && tried_ + pending < budget_ &&
           evaluator_.trials().size() + pending < allowance.trials && !(may_settle_ && strategy_->settled());
  };
  while (Clock::now() < allowance.deadline) {
    for (std::optional<Point> point; wants_more() && (point = strategy_->ask());) {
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
