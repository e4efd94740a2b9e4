#include "tuner/tune/final_round.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace lt {
namespace {

constexpr std::size_t most_leaders = 5;
constexpr double leader_margin = 1.1;
constexpr double round_us = 3e5;
constexpr std::size_t usual_turns = 7;

std::size_t turns_for(const std::vector<Finalist>& finalists) {
  double turn_us = 1;
  for (const Finalist& finalist : finalists) turn_us += 1000 + 4 * finalist.trial.time_us();
  return static_cast<std::size_t>(round_us / turn_us);
}

// The least and the greatest sample, without so many `outliers` at each end.
std::pair<double, double> sample_range_us(const Finalist& finalist, std::size_t outliers) {
  std::vector<double> samples_us = finalist.trial.measurement.samples_us;
  std::ranges::sort(samples_us);
  return {samples_us[outliers], samples_us[samples_us.size() - 1 - outliers]};
}

// Where more turns could still move the finalist's median to.
std::pair<Timing, Timing> bounds_of(const Finalist& finalist) {
  const auto [least_us, most_us] = sample_range_us(finalist, finalist.trial.measurement.samples_us.size() / 6);
  return {{.time_us = least_us, .samples = 1}, {.time_us = most_us, .samples = 1}};
}

// Whether one clearly beats the other, or fails to, wherever among their samples the two medians lie.
bool is_settled(const Finalist& a, const Finalist& b) {
  const auto [least_a, most_a] = bounds_of(a);
  const auto [least_b, most_b] = bounds_of(b);
  return !clearly_faster(least_a, most_b) ||
         (clearly_faster(most_a, least_b) && clearly_faster(a.timing(), b.timing()));
}

// The verdict compares each finalist with the fastest and with the default. A rewritten winner takes more comparisons.
bool is_settled(const std::vector<Finalist>& finalists) {
  if (!std::ranges::all_of(finalists, &Trial::ok, &Finalist::trial)) return false;
  const Finalist& fastest = *std::ranges::min_element(finalists, {}, [](const Finalist& each) {
    return std::pair(!each.may_win && !each.trial.config.is_rewritten(), each.timing().time_us);
  });
  for (const Finalist& a : finalists) {
    for (const Finalist& b : finalists) {
      const bool is_compared = &a == &fastest || b.is_default || fastest.trial.config.is_rewritten();
      if (&a != &b && is_compared && !is_settled(a, b)) return false;
    }
  }
  return true;
}

std::vector<Finalist> finalists_among(const Evaluator& evaluator, const Trial& default_trial,
                                      const std::optional<Trial>& occupancy_api, const std::vector<Config>& others) {
  std::vector<Finalist> finalists;
  const auto enter = [&](const Trial& trial) -> Finalist& {
    const auto same =
        std::ranges::find(finalists, trial.launch_hash, [](const Finalist& other) { return other.trial.launch_hash; });
    return same != finalists.end() ? *same : finalists.emplace_back(Finalist{trial});
  };
  if (default_trial.ok()) enter(default_trial).is_default = true;

  const std::vector<const Trial*> ranking = evaluator.ranking();
  int fewest_knobs = std::numeric_limits<int>::max();
  for (std::size_t rank = 0; rank < ranking.size(); ++rank) {
    const Trial& trial = *ranking[rank];
    if (trial.time_us() > leader_margin * ranking.front()->time_us()) break;
    if (rank >= most_leaders && trial.config.knobs_set() >= fewest_knobs) continue;
    fewest_knobs = std::min(fewest_knobs, trial.config.knobs_set());
    enter(trial);
    // A knob must prove itself against the same config without it, however unlucky that one's first timing was.
    const Trial* plain = evaluator.find({.parameters = trial.config.parameters, .block = trial.config.block});
    if (plain != nullptr && plain->ok() && plain->time_us() < 1.5 * trial.time_us()) enter(*plain);
  }
  for (const Config& config : others) {
    if (const Trial* trial = evaluator.find(config); trial->ok()) enter(*trial);
  }

  if (occupancy_api && occupancy_api->ok()) enter(*occupancy_api).is_occupancy_api = true;
  return finalists;
}

// A replay takes as many turns as were recorded, so that it gives the same medians.
TurnLimits limits_for(const std::vector<Finalist>& finalists, TrialRecorder& recorder, bool hurries) {
  if (recorder.run().measured != Measured::replay) return {.if_settled = hurries ? 3 : usual_turns};
  TurnLimits limits;
  for (const Finalist& each : finalists)
    limits.most = std::min(limits.most, recorder.recorded_turns(each.trial.config).value_or(SIZE_MAX));
  return limits;
}

// The occupancy API's pick, where the search did not try it.
std::optional<Trial> measure_unlisted_baseline(const ProblemSpace& space, TrialRecorder& recorder) {
  if (!space.occupancy_api || recorder.evaluator().find(*space.occupancy_api) != nullptr || recorder.is_short_of_time())
    return std::nullopt;
  Trial trial = recorder.evaluator().measure(space.problem, *space.occupancy_api, Stage::baseline);
  recorder.record({Stage::baseline, trial});
  return trial;
}

}  // namespace

void FinalRound::update_baselines() {
  for (const Finalist& finalist : finalists) {
    if (finalist.is_default) default_trial = finalist.trial;
    if (finalist.is_occupancy_api) occupancy_api->measurement = finalist.trial.measurement;
  }
}

FinalRound choose_finalists(const ProblemSpace& space, Evaluator& evaluator, std::optional<Trial> occupancy_api,
                            const std::vector<Config>& others) {
  for (const Trial& trial : evaluator.trials()) {
    if (gave_wrong_output(trial)) evaluator.overrule(trial);
  }
  if (const Trial* tried = space.occupancy_api ? evaluator.find(*space.occupancy_api) : nullptr) occupancy_api = *tried;
  FinalRound round{.default_trial = *evaluator.find(space.default_config()), .occupancy_api = std::move(occupancy_api)};
  if (evaluator.best() != nullptr)
    round.finalists = finalists_among(evaluator, round.default_trial, round.occupancy_api, others);
  for (Finalist& finalist : round.finalists) finalist.may_win = space.allows(finalist.trial.config);
  return round;
}

void time_in_turns(const Problem& problem, std::vector<Finalist>& finalists, Evaluator& evaluator,
                   const TurnLimits& limits) {
  const std::size_t affordable = problem.spec.is_program ? 0 : turns_for(finalists);
  const std::size_t turns = std::min(std::max(affordable, usual_turns), limits.most);
  for (Finalist& finalist : finalists) {
    finalist.trial.measurement.samples_us.clear();
    finalist.trial.measurement.is_ungated = false;
  }
  for (std::size_t turn = 0; turn < turns && (turn < limits.if_settled || !is_settled(finalists)); ++turn) {
    for (std::size_t place = 0; place < finalists.size(); ++place) {
      // A different one goes first each turn.
      Trial& trial = finalists[(place + turn) % finalists.size()].trial;
      if (!trial.ok()) continue;
      const Trial again = evaluator.measure(problem, trial.config, Stage::final);
      trial.elapsed_s = again.elapsed_s;
      if (again.ok()) {
        trial.measurement.samples_us.push_back(again.time_us());
        trial.measurement.is_ungated |= again.measurement.is_ungated;
      } else {
        trial.measurement = again.measurement;
        evaluator.overrule(trial);
      }
    }
  }
}

FinalRound hold_final_round(const ProblemSpace& space, TrialRecorder& recorder,
                            const std::function<std::vector<Config>(double)>& others) {
  const double search_drift = recorder.repeat_drifted();
  FinalRound round{.occupancy_api = measure_unlisted_baseline(space, recorder)};
  for (bool may_repeat = true;;) {
    round = choose_finalists(space, recorder.evaluator(), round.occupancy_api, others(search_drift));
    if (round.finalists.empty()) return round;
    const bool hurries = recorder.is_short_of_time() && !space.problem.spec.is_program;
    time_in_turns(space.problem, round.finalists, recorder.evaluator(), limits_for(round.finalists, recorder, hurries));
    round.update_baselines();
    std::vector<Trial> trials;
    for (const Finalist& finalist : round.finalists)
      recorder.record({Stage::final, trials.emplace_back(finalist.trial)});
    if (!std::ranges::all_of(trials, &Trial::ok)) continue;
    round.drift = recorder.drift_during(trials);
    round.search_drift = search_drift;
    if (round.drift > 0 && !hurries && std::exchange(may_repeat, false)) continue;
    round.load = recorder.gpu_load();
    return round;
  }
}

const Finalist* unsteady_finalist(const FinalRound& round) {
  const auto is_unsteady = [](const Finalist& finalist) {
    const std::size_t count = finalist.trial.measurement.samples_us.size();
    // A few may be off on any machine.
    const auto [least_us, most_us] = sample_range_us(finalist, count < 5 ? 0 : (count + 3) / 6);
    return most_us > 1.25 * least_us + 2;
  };
  const auto found = std::ranges::find_if(round.finalists, is_unsteady);
  return found != round.finalists.end() ? &*found : nullptr;
}

// Processes that share the GPU through MPS run side by side, and only their samples show it.
bool is_contended(const FinalRound& round) {
  return round.load.preempted_share > 0.2 || (round.load.other_processes != 0 && unsteady_finalist(round) != nullptr);
}

const Finalist* judge(const std::vector<Finalist>& finalists, Timing (Finalist::*cost)() const) {
  const auto cost_of = std::mem_fn(cost);
  std::vector<const Finalist*> field;
  for (const Finalist& finalist : finalists) {
    if (finalist.may_win && finalist.trial.ok() && cost_of(finalist).samples > 0) field.push_back(&finalist);
  }
  if (const auto found = std::ranges::find_if(field, &Finalist::is_default); found != field.end()) {
    const Finalist* default_trial = *found;
    std::erase_if(field,
                  [&](const Finalist* other) { return !clearly_faster(cost_of(other), cost_of(default_trial)); });
    if (field.empty()) return default_trial;
  }
  if (field.empty()) return nullptr;
  const auto median = [&](const Finalist* finalist) { return cost_of(finalist).time_us; };
  const Timing least = cost_of(std::ranges::min(field, {}, median));
  std::erase_if(field, [&](const Finalist* finalist) { return clearly_faster(least, cost_of(finalist)); });
  return std::ranges::min(field, {}, [&](const Finalist* finalist) {
    return std::pair(finalist->trial.config.knobs_set(), median(finalist));
  });
}

std::vector<Finalist> winners_of(const FinalRound& round) {
  const Finalist* winner =
      judge(round.finalists, round.objective == Objective::energy ? &Finalist::energy : &Finalist::timing);
  std::vector<Finalist> winners;
  std::vector<Finalist> field = round.finalists;
  for (; winner != nullptr; winner = judge(field)) {
    const Timing energy = winners.emplace_back(*winner).energy();
    if (round.objective != Objective::time_and_energy) break;
    std::erase_if(field, [&](const Finalist& other) {
      return other.energy_windows.power_w.empty() || !clearly_faster(other.energy(), energy);
    });
  }
  return winners;
}

const Finalist* rewritten_winner_of(const FinalRound& round, const Finalist& plain_winner) {
  Config leader = plain_winner.trial.config;
  const auto is_leader = [&](const Finalist& finalist) { return finalist.trial.config == leader; };
  for (const bool of_plain_winner : {true, false}) {
    std::vector<Finalist> field = round.finalists;
    for (Finalist& each : field) {
      const Config& config = each.trial.config;
      each.is_default = is_leader(each);
      each.may_win = each.is_default || (config.is_rewritten() &&
                                         have_same_plain_code(config, plain_winner.trial.config) == of_plain_winner);
    }
    leader = judge(field)->trial.config;
  }
  return leader.is_rewritten() ? &*std::ranges::find_if(round.finalists, is_leader) : nullptr;
}

}  // namespace lt
