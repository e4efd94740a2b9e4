#include "tuner/run/counting.hpp"

#include <algorithm>
#include <map>

#include "tuner/measure/counters.hpp"

namespace lt {
namespace {

// Of the time that tuning took: the most for the other finalists, whose counters only the report shows.
constexpr double runners_up_share = 0.1;

}  // namespace

void count_finalists(const Problem& problem, const Run& run, const std::vector<Finalist>& finalists,
                     Evaluator& evaluator, Equipment& equipment, Best& best) {
  if (equipment.options.metrics == CountWhich::none) return;
  std::map<std::string, Metrics> by_launch;
  Seconds each{0};
  const auto count = [&](const Trial& trial) {
    const auto [known, added] = by_launch.try_emplace(trial.launch_hash);
    Metrics& metrics = known->second;
    if (!added || !trial.ok() || !equipment.has_counters) return metrics;
    try {
      const Candidate candidate = candidate_of(problem, trial.config, evaluator.code_for(trial.config));
      const Clock::time_point start = Clock::now();
      metrics = equipment.bench.count(candidate, problem.spec.metrics);
      each = Clock::now() - start;
      if (!metrics.empty()) equipment.store.record(run, Count{trial.config, metrics});
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      // Once one config has been counted, a failure is that config's own.
      equipment.has_counters = each > Seconds(0);
      equipment.listener.warn(fmt::format(
          "no hardware counters{}: {}", equipment.has_counters ? " for " + to_string(trial.config) : "", error.what()));
      equipment.store.record(run, Count{trial.config, {}});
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

  if (!best.metrics.empty() && affordable_depth(best.time_us) != Depth::instrumented)
    equipment.listener.note("the kernel runs long, so the counters that need many or slow launches were left out");

  const bool all = equipment.options.metrics == CountWhich::all;
  const Seconds tuning{finalists.back().trial.elapsed_s.value_or(0)};
  const auto deadline = Clock::now() + runners_up_share * tuning;
  for (const Finalist& finalist : finalists) {
    if (all || Clock::now() + each < deadline) count(finalist.trial);
  }
  if (!all) return;
  for (const Trial* trial : evaluator.ranking()) count(*trial);
}

}  // namespace lt
