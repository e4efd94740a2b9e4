#pragma once

#include <functional>
#include <string>

#include "tuner/tune/audit/case_runner.hpp"

namespace lt {

// One way of trying to make a config differ from the reference.
struct Check {
  std::string name;  // its key in the journal
  std::function<CheckResult(const Trial&)> run;
  std::string condition;               // where a failure shows: "with other random numbers"
  std::string cause;                   // what it shows: "reads shared memory that it never wrote"
  std::string advice;                  // for the case that the user knows better
  bool is_excused_by_default = false;  // even where a reference kernel is the truth, and other configs pass
};

// Makes the checks of one problem. They refer to this object.
class Checks {
 public:
  Checks(const ProblemSpace& space, TrialRecorder& recorder, TuneContext& context)
      : space_(space), recorder_(recorder), context_(context), runner_(space, recorder, context) {}

  const CaseRunner& runner() const { return runner_; }

  Check of_case(const AuditCase& audit_case);
  Check other_data(const AuditCase& audit_case);
  Check unwritten_shared_memory(const AuditCase& audit_case);
  // With disturbed scheduling. At other `sizes`, where a config may be wrong without a race, it is compared with
  // itself.
  Check race(const Bindings& sizes);
  // Some blocks start late, by a change to the PTX. Its compile for `winner` starts at once.
  Check late_blocks(const Trial& winner);
  // The kernels that were left out of each compile must compile with the winner's macros too. None where there are no
  // such kernels or macros. Its compile for `winner` starts at once.
  std::optional<Check> whole_file(const Trial& winner);
  // With compute-sanitizer, on a few blocks at these sizes.
  Check racecheck(const Bindings& sizes);
  Check bias();
  Check less_work();

 private:
  RacecheckReport run_racecheck(const Config& config, const Bindings& sizes, std::int64_t clusters);
  CheckResult find_race_between_warps(const Trial& trial, const Bindings& sizes);
  CheckResult find_bias(const Config& config);
  CheckResult find_less_work(const Trial& trial);
  std::optional<Config> with_threads_restored(const Candidate& candidate) const;

  const ProblemSpace& space_;
  TrialRecorder& recorder_;
  TuneContext& context_;
  CaseRunner runner_;
};

}  // namespace lt
