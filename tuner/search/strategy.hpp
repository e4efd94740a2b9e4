#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/model/space/recording.hpp"
#include "tuner/model/space/space.hpp"

namespace lt {

// Proposes points and learns how they did. The caller owns the budget, and keeps several points in flight.
// The same seed and the same calls give the same proposals.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // A valid point that was never asked for or told. Empty only when none is left.
  virtual std::optional<Point> ask() = 0;

  // In any order. Also takes points that it did not propose: the default, and a resumed run's trials.
  virtual void tell(const Outcome& outcome) = 0;

  // Whether its proposals depend on what it is told.
  virtual bool learns() const { return true; }

  // Whether more search is unlikely to pay. Only a run that was given no budget heeds it.
  virtual bool settled() const { return false; }
};

struct SearchOptions {
  std::uint64_t seed = 0;
  std::size_t budget = 0;     // the most points that will be told
  std::size_t in_flight = 1;  // the most points asked for and not yet told
  // How points did at another size or on another GPU. Only their order means anything here, and it may mislead.
  std::vector<Outcome> hints;
};

std::vector<std::string> strategy_names();

// Refuses an unknown name. The space must outlive the strategy.
std::unique_ptr<Strategy> make_strategy(std::string_view name, const Space& space, const SearchOptions& options);

// The budget of a run that was given none.
std::size_t default_budget(std::string_view name, const Space& space);

}  // namespace lt
