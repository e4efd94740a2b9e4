#include "tuner/search/strategy.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/search/history.hpp"
#include "tuner/search/strategies.hpp"

namespace lt {
namespace {

std::unique_ptr<Strategy> make_auto(const Space& space, const SearchOptions& options) {
  const bool covered = space.count() && *space.count() <= options.budget;
  return covered ? make_exhaustive(space, options) : make_bayes(space, options);
}

template <NloptAlgorithm algorithm>
std::unique_ptr<Strategy> make_nlopt_with(const Space& space, const SearchOptions& options) {
  return make_nlopt(algorithm, space, options);
}

struct Entry {
  std::string_view name;
  std::unique_ptr<Strategy> (*make)(const Space&, const SearchOptions&);
};

constexpr std::array strategies{
    Entry{"auto", make_auto},
    Entry{"bayes", make_bayes},
    Entry{"nlopt", make_nlopt_with<NloptAlgorithm::sbplx>},
    Entry{"nlopt:sbplx", make_nlopt_with<NloptAlgorithm::sbplx>},
    Entry{"nlopt:direct", make_nlopt_with<NloptAlgorithm::direct>},
    Entry{"nlopt:crs", make_nlopt_with<NloptAlgorithm::crs>},
    Entry{"nlopt:esch", make_nlopt_with<NloptAlgorithm::esch>},
    Entry{"nlopt:isres", make_nlopt_with<NloptAlgorithm::isres>},
    Entry{"random", make_random},
    Entry{"exhaustive", make_exhaustive},
};

const Entry& entry_for(std::string_view name) {
  const auto* entry = std::ranges::find(strategies, name, &Entry::name);
  if (entry != strategies.end()) return *entry;
  const std::vector<std::string> names = strategy_names();
  const std::string guess = did_you_mean(name, names);
  refuse({}, "unknown strategy '{}'{}", name, guess.empty() ? "; choose from " + join(names, ", ") : guess);
}

}  // namespace

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  names.reserve(strategies.size());
  for (const Entry& entry : strategies) names.emplace_back(entry.name);
  return names;
}

std::unique_ptr<Strategy> make_strategy(std::string_view name, const Space& space, const SearchOptions& options) {
  return entry_for(name).make(space, options);
}

std::size_t default_budget(std::string_view name, const Space& space) {
  const std::size_t all = space.count().value_or(std::numeric_limits<std::size_t>::max());
  return entry_for(name).make == make_exhaustive ? all : std::min(all, ample_budget(space));
}

}  // namespace lt
