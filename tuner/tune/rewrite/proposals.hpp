#pragma once

#include <string>
#include <vector>

#include "tuner/compile/kernel_analysis.hpp"

namespace lt {

// Which rewrites to try on one launch, of the kinds that the spec allows. It refers to its arguments.
class RewriteProposals {
 public:
  RewriteProposals(const Problem& problem, const KernelAnalysis& analysis, const Candidate& plain);

  // Each way to group the threads, with every assumption.
  std::vector<Rewrites> first() const;
  // Each differs from `rewrites` in one thing.
  std::vector<Rewrites> neighbours_of(const Rewrites& rewrites) const;
  // With less assumed of a name that is specialised: nothing, and then that it is a multiple of 4, if it is one.
  std::vector<Rewrites> assuming_less_of(const std::string& name, Rewrites rewrites) const;

 private:
  bool has_guard(GuardKind kind, const std::string& argument = "") const;
  std::vector<Rewrites> groupings_of_threads() const;
  std::vector<Rewrites> groupings_of_blocks() const;
  std::vector<Rewrites> other_launch_bounds(const Rewrites& rewrites) const;
  // Without the kinds that are not allowed, and without those that are then empty.
  std::vector<Rewrites> allowed(std::vector<Rewrites> all) const;

  const Problem& problem_;
  const KernelAnalysis& analysis_;
  const Candidate& plain_;
};

}  // namespace lt
