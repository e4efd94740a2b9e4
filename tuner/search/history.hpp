#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "tuner/search/strategy.hpp"

namespace lt {

// A strategy that keeps track of what was asked for and told. One that derives from it has only `propose` to write.
class StrategyWithHistory : public Strategy {
 public:
  StrategyWithHistory(const Space& space, const SearchOptions& options);

  std::optional<Point> ask() final;
  void tell(const Outcome& outcome) final;
  bool settled() const override;

 protected:
  // A valid point that is not taken, or nothing, which stands for a random one.
  virtual std::optional<Point> propose() = 0;

  const Space& space() const { return space_; }
  const std::vector<std::size_t>& varying() const { return varying_; }  // the dimensions with more than one value
  std::mt19937_64& random() { return random_; }
  const std::vector<Outcome>& outcomes() const { return outcomes_; }  // as they were told
  const std::vector<Point>& pending() const { return pending_; }

  // Whether the point was asked for or told.
  bool taken(const Point& point) const { return taken_.contains(point); }
  const Outcome* outcome_of(const Point& point) const;

 private:
  std::optional<Point> any_untaken();

  const Space& space_;
  std::vector<std::size_t> varying_;
  std::mt19937_64 random_;
  std::vector<Outcome> outcomes_;
  std::vector<Point> pending_;
  std::map<Point, std::optional<std::size_t>> taken_;  // to its place among the outcomes
  std::vector<Point> leftovers_;
  std::optional<double> time_to_beat_us_;
  std::size_t told_at_last_gain_ = 0;
};

// The most points worth trying in a space that is not covered whole. It grows with the logarithm of the space's size.
std::size_t ample_budget(const Space& space);

}  // namespace lt
