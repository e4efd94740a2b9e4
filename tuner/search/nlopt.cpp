#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tuner/search/history.hpp"
#include "tuner/search/nlopt_optimizer.hpp"
#include "tuner/search/strategies.hpp"

namespace lt {
namespace {

constexpr std::size_t opening_points = 12;
constexpr std::size_t hinted_starts = 4;
constexpr int most_repeats = 40;  // in a row, before a run counts as stuck
constexpr double failure = 100;   // above the logarithm of any time; an infinite value would breed NaN

Minimization settings_for(NloptAlgorithm algorithm, std::size_t axes) {
  const auto population = static_cast<unsigned>(std::max<std::size_t>(20, axes + 2));
  switch (algorithm) {
    case NloptAlgorithm::direct: return {.algorithm = NLOPT_GN_DIRECT_L_RAND};
    case NloptAlgorithm::crs: return {.algorithm = NLOPT_GN_CRS2_LM, .population = population};
    case NloptAlgorithm::esch: return {.algorithm = NLOPT_GN_ESCH, .population = 10};
    case NloptAlgorithm::isres: return {.algorithm = NLOPT_GN_ISRES, .population = population};
    case NloptAlgorithm::sbplx: break;
  }
  return {.algorithm = NLOPT_LN_SBPLX, .first_step = 0.4, .tolerance = 0.02};
}

// Direct search in the unit cube, with an axis for each dimension that varies.
//
// NLopt wants to call the objective and wait for it. Instead, each proposal runs it again from the same seed on the
// results so far, up to the first point that is new. A pending point is guessed to be bad, as most are, so the run goes
// on past it and keeps any number of workers fed; where the guess was wrong, the next run takes the true path.
class DirectSearch : public StrategyWithHistory {
 public:
  DirectSearch(NloptAlgorithm algorithm, const Space& space, const SearchOptions& options)
      : StrategyWithHistory(space, options),
        hints_(fastest_first(options.hints)),
        axes_(varying()),
        how_(settings_for(algorithm, axes_.size())) {
    std::erase_if(hints_, [&](const Outcome& hint) { return !space.contains(hint.point); });
    hints_.resize(std::min(hints_.size(), hinted_starts));
    how_.most_evaluations = 600;
  }

 protected:
  std::optional<Point> propose() override {
    for (const Outcome& hint : hints_)
      if (!taken(hint.point)) return hint.point;
    if (outcomes().size() < opening_points) return std::nullopt;
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (start_.empty()) restart();
      if (std::optional<Point> point = run_to_new_point()) return point;
      start_.clear();
    }
    return std::nullopt;
  }

 private:
  double size_of(std::size_t dimension) const {
    return static_cast<double>(space().dimensions()[dimension].values.size());
  }

  // Runs start in turn from the best point that none has started from, and from a random one, which may lie on another
  // peak. A new order of the axes sends each run another way.
  void restart() {
    shuffle(axes_, random());
    how_.seed = random()();
    snapped_.clear();
    const std::vector<Outcome> leaders = fastest_first(outcomes());
    const auto fresh = std::ranges::find_if(leaders, [&](const Outcome& one) { return !starts_.contains(one.point); });
    origin_ = fresh != leaders.end() && runs_++ % 2 == 0 ? fresh->point : *space().sample(random());
    starts_.insert(origin_);
    for (const std::size_t dimension : axes_) start_.push_back((origin_[dimension] + 0.5) / size_of(dimension));
  }

  std::optional<Point> run_to_new_point() {
    std::optional<Point> found;
    std::set<Point> visited;
    int repeats = 0;
    minimize(how_, start_, [&](std::span<const double> x, std::span<double>) -> std::optional<double> {
      const std::optional<Point>& point = snap(x);
      repeats = point && visited.insert(*point).second ? 0 : repeats + 1;
      if (point && !taken(*point)) found = point;
      if (found || repeats > most_repeats) return std::nullopt;
      const Outcome* outcome = point ? outcome_of(*point) : nullptr;
      return outcome != nullptr && outcome->time_us ? std::log(std::max(*outcome->time_us, 1e-9)) : failure;
    });
    return found;
  }

  const std::optional<Point>& snap(std::span<const double> x) {
    Point wish = origin_;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const double size = size_of(axes_[axis]);
      // DIRECT takes no start and begins in the middle, so the cube is turned to put the start there.
      const double share =
          how_.algorithm == NLOPT_GN_DIRECT_L_RAND ? std::fmod(x[axis] + start_[axis] + 0.5, 1) : x[axis];
      wish[axes_[axis]] = static_cast<std::uint32_t>(std::clamp(share * size, 0.0, size - 1));
    }
    const auto [entry, added] = snapped_.try_emplace(wish);
    if (added) entry->second = space().repair(wish);
    return entry->second;
  }

  std::vector<Outcome> hints_;
  std::vector<std::size_t> axes_;
  Minimization how_;
  Point origin_;
  std::vector<double> start_;  // the origin in the cube; empty between runs
  std::set<Point> starts_;
  std::size_t runs_ = 0;
  std::map<Point, std::optional<Point>> snapped_;
};

}  // namespace

std::unique_ptr<Strategy> make_nlopt(NloptAlgorithm algorithm, const Space& space, const SearchOptions& options) {
  return std::make_unique<DirectSearch>(algorithm, space, options);
}

}  // namespace lt
