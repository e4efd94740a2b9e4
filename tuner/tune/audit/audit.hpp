#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/tune/final_round.hpp"

namespace lt {

// Where a winner that has passed the audit may be served.
struct Clearance {
  bool is_audited = false;  // whole, which it is not in a program's own process, nor in every replay
  std::vector<std::string> free_sizes;
};

// Starts compute-sanitizer if the audit is likely to need it, since that takes a second.
void prepare_audit(const ProblemSpace& space, TuneContext& context);

// Tries hard to make the round's winner differ from the reference. If it does, it becomes wrong, as do the others that
// have the same fault, and there is no clearance. docs/audit.md lists the checks.
std::optional<Clearance> audit(const ProblemSpace& space, const FinalRound& round, TrialRecorder& recorder,
                               TuneContext& context);

}  // namespace lt
