#include "tuner/tune/verdict.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "tuner/measure/counters/counters.hpp"

namespace lt {
namespace {

// The correct ones, each launch once.
std::vector<const Trial*> trials_to_count(const std::vector<Finalist>& finalists, const Evaluator& evaluator,
                                          const Config& winner, CountWhich which) {
  std::vector<const Trial*> trials;
  for (const Finalist& finalist : finalists)
    trials.insert(finalist.trial.config == winner ? trials.begin() : trials.end(), &finalist.trial);
  if (which == CountWhich::all) std::ranges::copy(evaluator.ranking(), std::back_inserter(trials));
  std::set<std::string> launches;
  std::erase_if(trials,
                [&](const Trial* trial) { return !trial->ok() || !launches.insert(trial->launch_hash).second; });
  return trials;
}

// By launch.
std::map<std::string, Metrics> count_each(std::span<const Trial* const> trials, const Problem& problem, const Run& run,
                                          Evaluator& evaluator, TuneContext& context) {
  constexpr std::size_t most_at_once = 16;
  std::map<std::string, Metrics> counted;
  const auto pass_over = [&](const std::string& reason) {
    // Once one config has been counted, a failure is that config's own.
    context.has_counters = !counted.empty();
    const Config& config = trials.front()->config;
    context.listener.warn(
        fmt::format("no hardware counters{}: {}", context.has_counters ? " for " + to_string(config) : "", reason));
    context.store.record(run, Count{config, {}});
    trials = trials.subspan(1);
  };
  for (bool is_first = true; !trials.empty() && context.has_counters; is_first = false) {
    try {
      if (const auto reason = is_first ? context.bench.counters_error(problem.spec.metrics) : std::nullopt)
        throw Error(Cause::failed, *reason);
      std::vector<Candidate> batch;
      for (const Trial* trial : trials.first(std::min(most_at_once, trials.size())))
        batch.push_back(candidate_of(problem, trial->config, evaluator.code_for(trial->config)));
      for (const Metrics& metrics : context.bench.count(batch, problem.spec.metrics)) {
        if (!metrics.empty()) context.store.record(run, Count{trials.front()->config, metrics});
        counted[trials.front()->launch_hash] = metrics;
        trials = trials.subspan(1);
      }
    } catch (const BenchLost&) {
      throw;
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      pass_over(error.what());
    }
  }
  return counted;
}

}  // namespace

void count_finalists(const Problem& problem, const Run& run, const std::vector<Finalist>& finalists,
                     Evaluator& evaluator, TuneContext& context, Best& best) {
  if (context.options.metrics == CountWhich::none) return;
  std::map<std::string, Metrics> counted = count_each(
      trials_to_count(finalists, evaluator, best.config, context.options.metrics), problem, run, evaluator, context);
  for (const Finalist& finalist : finalists) {
    const Metrics& metrics = counted[finalist.trial.launch_hash];
    if (finalist.trial.config == best.config) best.metrics = metrics;
    if (finalist.is_default) best.default_metrics = metrics;
    if (finalist.is_occupancy_api) best.occupancy_api_metrics = metrics;
  }
  if (!best.metrics.empty() && affordable_depth(best.time_us) != Depth::instrumented)
    context.listener.note("the kernel runs long, so the counters that need many or slow launches were left out");
}

}  // namespace lt
