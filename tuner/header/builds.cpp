#include <algorithm>
#include <cmath>
#include <map>

#include "tuner/emit/header/shipment.hpp"
#include "tuner/emit/table.hpp"
#include "tuner/formats/journal_file.hpp"
#include "tuner/model/config_space.hpp"
#include "tuner/model/text.hpp"

namespace lt {
namespace {

// The trials of the newest setup at a winner's GPU and sizes.
std::vector<Trial> trials_beside(const Offer& winner, const Shipment& shipment, const Journal& journal) {
  const auto is_beside = [&](const Run& run) {
    const auto is_winners = [&](const Binding& size) { return std::ranges::count(winner.problem.sizes, size) > 0; };
    return run.device.name == winner.problem.device.name && run.measured == Measured::gpu &&
           run.l2 == winner.problem.spec.l2 && run.fingerprint == shipment.recipe.fingerprint &&
           std::ranges::all_of(run.sizes, is_winners);
  };
  const auto newest = std::ranges::find_if(journal.rbegin(), journal.rend(), is_beside);
  if (newest == journal.rend()) return {};
  std::vector<Trial> trials = finished_trials(journal, *newest);
  std::erase_if(trials, [&](const Trial& trial) {
    const auto names = &Binding::name;
    return !trial.ok() || !std::ranges::equal(trial.config.parameters, winner.config.parameters, {}, names, names) ||
           !meets_where(winner.problem, trial.config);
  });
  return trials;
}

// For each code, the fastest correct launch that was measured at a winner's GPU and sizes.
std::map<int, Offer> fastest_by_code(const Offer& winner, const Shipment& shipment, const Journal& journal) {
  std::map<int, Offer> fastest;
  for (const Trial& trial : trials_beside(winner, shipment, journal)) {
    const int code = code_index(shipment, winner.problem, trial.config);
    const auto twin = std::ranges::find(shipment.offers, code, &Offer::code);
    if (twin == shipment.offers.end() || (fastest.contains(code) && fastest[code].time_us <= trial.time_us())) continue;
    Offer& offer = fastest[code] = *twin;
    offer.problem = winner.problem;
    offer.config = trial.config;
    offer.is_default = offer.other_sizes = false;
    offer.time_us = trial.time_us();
  }
  fastest[winner.code] = winner;
  return fastest;
}

struct Attempt {
  Build build;
  std::size_t unmeasured = 0;
  double log_cost = 0;
};

Attempt attempt(const Offer& leader, const std::vector<Offer>& winners,
                const std::vector<std::map<int, Offer>>& fastest) {
  Attempt result{.build = {.arch = leader.problem.device.arch, .offers = {leader}, .cost = 1}};
  std::vector<std::string> costs;
  for (std::size_t index = 0; index < winners.size(); ++index) {
    const Offer& winner = winners[index];
    const std::string place = place_text(winner.problem.device, winner.problem.sizes);
    if (&winner == &leader) continue;
    const auto found = fastest[index].find(leader.code);
    if (found == fastest[index].end()) {
      ++result.unmeasured;
      costs.push_back("was not measured, and may have no launch, on " + place);
      continue;
    }
    result.build.offers.push_back(found->second);
    if (winner.code == leader.code) continue;
    const double cost = std::max(found->second.time_us / winner.time_us, 1.0);
    result.log_cost += std::log(cost);
    result.build.cost = std::max(*result.build.cost, cost);
    costs.push_back(fmt::format("takes {:.2f}× the winner's time on {}", cost, place));
  }
  if (result.unmeasured > 0) result.build.cost.reset();
  if (!costs.empty()) {
    result.build.account =
        fmt::format("the winners on {} need different code; build<{}> has that of {}, which {}",
                    arch_name(result.build.arch), result.build.arch, to_string(leader.config), join(costs, ", and "));
  }
  return result;
}

}  // namespace

void choose_builds(Shipment& shipment, const Path& journal_file) {
  std::map<int, std::vector<Offer>> by_arch;
  for (const Offer& offer : shipment.offers) {
    if (!offer.is_default) by_arch[offer.problem.device.arch].push_back(offer);
  }
  const auto disagree = [](const auto& entry) {
    return std::ranges::count(entry.second, entry.second.front().code, &Offer::code) != std::ssize(entry.second);
  };
  Journal journal;
  if (std::error_code error;
      std::ranges::any_of(by_arch, disagree) && std::filesystem::is_regular_file(journal_file, error)) {
    journal = parse_journal(MappedFile(journal_file).bytes(), journal_file);
    shipment.inputs.push_back(journal_file);
  }
  for (const auto& [arch, winners] : by_arch) {
    std::vector<std::map<int, Offer>> fastest;
    std::vector<Attempt> attempts;
    for (const Offer& winner : winners) fastest.push_back(fastest_by_code(winner, shipment, journal));
    for (const Offer& leader : winners) attempts.push_back(attempt(leader, winners, fastest));
    // With nothing else to go by, the longest launch has the most to lose.
    shipment.builds.push_back(std::ranges::min(attempts, {}, [](const Attempt& each) {
                                const Offer& leader = each.build.offers.front();
                                return std::tuple(each.unmeasured, each.log_cost, !leader.other_sizes, -leader.time_us);
                              }).build);
  }
}

}  // namespace lt
