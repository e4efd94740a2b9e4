#include "tuner/run/final_round.hpp"

#include <algorithm>
#include <limits>

namespace lt {
namespace {

constexpr std::size_t most_leaders = 5;
constexpr double leader_margin = 1.1;
constexpr double round_us = 3e5;

std::size_t turns_for(const std::vector<Finalist>& finalists) {
  double turn_us = 0;
  for (const Finalist& finalist : finalists) turn_us += 1000 + 4 * finalist.trial.time_us();
  return static_cast<std::size_t>(std::clamp(round_us / turn_us, 7.0, 31.0));
}

}  // namespace

std::vector<Finalist> choose_finalists(const Evaluator& evaluator, const Trial& today,
                                       const std::optional<Trial>& occupancy_api) {
  std::vector<Finalist> finalists;
  const auto enter = [&](const Trial& trial) -> Finalist& {
    const auto same =
        std::ranges::find(finalists, trial.launch_hash, [](const Finalist& other) { return other.trial.launch_hash; });
    return same != finalists.end() ? *same : finalists.emplace_back(Finalist{trial});
  };
  if (today.ok()) enter(today).is_default = true;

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

  if (occupancy_api && occupancy_api->ok()) enter(*occupancy_api).is_occupancy_api = true;
  return finalists;
}

void run_final_round(const Problem& problem, std::vector<Finalist>& finalists, Evaluator& evaluator) {
  const std::size_t turns = turns_for(finalists);
  for (Finalist& finalist : finalists) finalist.trial.measurement.samples_us.clear();
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (std::size_t place = 0; place < finalists.size(); ++place) {
      // A different one goes first each turn.
      Trial& trial = finalists[(place + turn) % finalists.size()].trial;
      if (!trial.ok()) continue;
      const Trial again = evaluator.measure(problem, trial.config, Stage::final);
      trial.elapsed_s = again.elapsed_s;
      if (again.ok()) {
        trial.measurement.samples_us.push_back(again.time_us());
      } else {
        trial.measurement = again.measurement;
        evaluator.overrule(trial);
      }
    }
  }
}

const Finalist* judge(const std::vector<Finalist>& finalists) {
  std::vector<const Finalist*> field;
  for (const Finalist& finalist : finalists) {
    if (finalist.may_win && finalist.trial.ok()) field.push_back(&finalist);
  }
  if (const auto found = std::ranges::find_if(field, &Finalist::is_default); found != field.end()) {
    const Finalist* today = *found;
    std::erase_if(field, [&](const Finalist* other) { return !clearly_faster(other->timing(), today->timing()); });
    if (field.empty()) return today;
  }
  if (field.empty()) return nullptr;
  const auto time_us = [](const Finalist* finalist) { return finalist->timing().time_us; };
  const Timing fastest = std::ranges::min(field, {}, time_us)->timing();
  std::erase_if(field, [&](const Finalist* finalist) { return clearly_faster(fastest, finalist->timing()); });
  return std::ranges::min(field, {}, [&](const Finalist* finalist) {
    return std::pair(finalist->trial.config.knobs_set(), time_us(finalist));
  });
}

}  // namespace lt
