#pragma once

#include <optional>

#include "tuner/tune/audit/cases.hpp"
#include "tuner/tune/resume/trial_recorder.hpp"

namespace lt {

struct CheckResult {
  AuditOutcome outcome = AuditOutcome::passed;
  Measurement measurement;  // unless it passed, its detail says why
};

inline CheckResult not_run(std::string reason) { return {AuditOutcome::not_run, {Status::skipped, std::move(reason)}}; }
inline CheckResult failed(std::string detail) { return {AuditOutcome::failed, {Status::wrong, std::move(detail)}}; }

// Launches configs in the audit's cases. It changes the bench's reference, which `TrialRecorder::use_own_reference`
// undoes.
class CaseRunner {
 public:
  CaseRunner(const ProblemSpace& space, TrialRecorder& recorder, TuneContext& context)
      : space_(space), recorder_(recorder), context_(context) {}

  // Compares a config with the reference. A difference that rounding explains passes.
  CheckResult compare(const AuditCase& audit_case, const Config& config);
  // How the reference of the last comparison differs from itself when the last bits of its inputs change.
  Measurement jitter_reference(const std::string& check);
  // Of the default with another grid, whatever its output. Empty where it does not run.
  std::optional<double> time_default_us(const std::string& check, const Dim3& grid);

  // The problem with these sizes changed. Its data is the spec's, even where a program gave its own.
  Problem at_sizes(const Bindings& sizes) const;
  // Empty where the spec's rules or the GPU's limits rule the config out there, or it would need other code.
  std::optional<Candidate> candidate_at(const Bindings& sizes, const Config& config) const;
  // Whether the default can run there, too.
  bool can_compare_at(const Bindings& sizes, const Config& config) const;

 private:
  CheckResult compare_once(const AuditCase& audit_case, const Config& config);
  Config default_at(const Bindings& sizes) const;
  std::optional<CheckResult> prepare(const AuditCase& audit_case);
  Measurement launch(const AuditCase& audit_case, const Candidate& candidate);

  const ProblemSpace& space_;
  TrialRecorder& recorder_;
  TuneContext& context_;
  Candidate reference_;
  double timeout_s_ = 0;
};

}  // namespace lt
