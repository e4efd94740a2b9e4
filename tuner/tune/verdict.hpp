#pragma once

#include "tuner/tune/audit/audit.hpp"
#include "tuner/tune/rewrite/rewrite_search.hpp"

namespace lt {

// What a problem's trials come to.
struct Decision {
  FinalRound round;
  std::optional<Best> best;  // absent where no config is correct
  bool is_saved = false;
  bool is_unchanged = false;  // nothing was new, so it is the earlier run's
};

// Audits the winners of the final round, and is empty if one of them fails. Else it describes them, reads the counters,
// and saves the entry. With no winner, it marks a saved one that has turned out wrong.
std::optional<Decision> reach_verdict(const ProblemSpace& space, FinalRound round, RewriteSearch& rewrites,
                                      TrialRecorder& recorder, TuneContext& context);

// Marks each config of a saved range that serves the recorder's sizes, and has shown a fault there.
void refute_saved_leaves(TrialRecorder& recorder, const TuneContext& context);

// A result's entry, with no counters yet, for a config that was chosen for other sizes too, or for its rewrites, and so
// need not beat the default.
Best describe_choice(const ProblemSpace& space, const FinalRound& round, const Finalist& chosen,
                     const Clearance& clearance, TrialRecorder& recorder);
void warn_of_poor_timings(const FinalRound& round, const Listener& listener);

// Reads the counters that the options ask for into the journal, and the winner's and the baselines' into `best`.
// Where there are none to read, it warns once and leaves them absent.
void count_finalists(const Problem& problem, const std::vector<Finalist>& finalists, TrialRecorder& recorder,
                     TuneContext& context, Best& best);

// Reads the counters of the baselines and the leading configs while the GPU waits for a long compile, so that less is
// left to read at the end. False if there is none to read now.
bool count_likely_finalists(const ProblemSpace& space, TrialRecorder& recorder, TuneContext& context);

// The verdict of the last run of the same setup, where this run has measured nothing and would reach the same one
// with `others` among the finalists.
std::optional<Decision> saved_verdict(const ProblemSpace& space, const std::vector<Config>& others,
                                      TrialRecorder& recorder, const TuneContext& context);

}  // namespace lt
