#include "tuner/run/counting.hpp"

#include <algorithm>
#include <map>

namespace lt {
namespace {

// For the finalists that are neither the winner nor a baseline, whose counters only the report shows.
constexpr Seconds runners_up_limit{0.25};

}  // namespace

void count_finalists(const Problem& problem, const Run& run, const std::vector<Finalist>& finalists,
                     Evaluator& evaluator, Equipment& equipment, Best& best) {
  if (equipment.options.metrics == CountWhich::none) return;
  std::map<std::string, Metrics> by_launch;
  const auto count = [&](const Trial& trial) {
    const auto [known, added] = by_launch.try_emplace(trial.launch_hash);
    Metrics& metrics = known->second;
    if (!added || !trial.ok() || !equipment.has_counters) return metrics;
    try {
      const Candidate candidate = candidate_of(problem, trial.config, evaluator.code_for(trial.config));
      metrics = equipment.bench.count(candidate, problem.spec.metrics);
      if (!metrics.empty()) equipment.store.record(run, Count{trial.config, metrics});
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      equipment.has_counters = false;
      equipment.listener.warn(std::string("no hardware counters: ") + error.what());
    }
    return metrics;
  };

  const auto count_first = [&](const auto& matches) {
    const auto finalist = std::ranges::find_if(finalists, matches);
    return finalist == finalists.end() ? Metrics() : count(finalist->trial);
  };
  best.metrics = count_first([&](const Finalist& finalist) { return finalist.trial.config == best.config; });
  best.default_metrics = count_first(&Finalist::is_default);
  best.occupancy_api_metrics = count_first(&Finalist::is_occupancy_api);

  const bool all = equipment.options.metrics == CountWhich::all;
  const Clock::time_point start = Clock::now();
  for (const Finalist& finalist : finalists) {
    if (all || Clock::now() - start < runners_up_limit) count(finalist.trial);
  }
  if (!all) return;
  for (const Trial* trial : evaluator.ranking()) count(*trial);
}

}  // namespace lt
