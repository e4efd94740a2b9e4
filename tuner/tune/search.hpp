#pragma once

#include <cstddef>

#include "tuner/run/evaluator.hpp"
#include "tuner/run/options.hpp"
#include "tuner/run/start.hpp"
#include "tuner/search/strategy.hpp"

namespace lt {

// When to stop trying configs.
struct Allowance {
  std::size_t trials = 0;  // in all, those already made included
  Clock::time_point deadline;
};

// Asks a strategy for configs, and keeps the compilers fed with them.
class Search {
 public:
  // Tells the strategy of the trials made so far.
  Search(const ConfigSpace& configs, Evaluator& evaluator, const TuneOptions& options, std::vector<Outcome> hints,
         TimeSpent& spent);

  // How many points of the space it means to try.
  std::size_t budget() const { return budget_; }
  std::size_t tried() const { return tried_; }
  // So many have failed, and none is correct, that the fault is hardly theirs. A run with a budget goes on regardless.
  bool is_hopeless() const;
  void run(const Allowance& allowance);

 private:
  void tell(const Trial& trial);

  const ConfigSpace& configs_;
  Evaluator& evaluator_;
  TimeSpent& spent_;
  bool may_settle_;
  std::size_t budget_;
  std::size_t in_flight_ = 0;
  std::size_t tried_ = 0;
  std::unique_ptr<Strategy> strategy_;
};

// What a search will ask for before it has any result, as far as that can be known before the default is compiled.
std::vector<Config> opening_of(const Problem& problem, const Config& today, const TuneOptions& options,
                               const Recording& hints);

// Tries the register caps and carve-outs that "auto" stands for: on the leading configs, and on all where that is
// cheap. `planned` is told how many more configs each step brings.
void refine_hardware_knobs(const Problem& problem, const Start& start, Evaluator& evaluator, const Allowance& allowance,
                           const std::function<void(std::size_t)>& planned);

}  // namespace lt
