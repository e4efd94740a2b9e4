#pragma once

#include <set>
#include <string>

#include "tuner/tune/audit/checks.hpp"

namespace lt {

// Runs checks on a would-be winner, journals them, and draws the consequences of a failure.
class Auditor {
 public:
  Auditor(const ProblemSpace& space, Trial winner, TrialRecorder& recorder, const TuneContext& context)
      : space_(space), winner_(std::move(winner)), recorder_(recorder), context_(context) {}

  const Trial& winner() const { return winner_; }
  bool has_rejected() const { return has_rejected_; }

  // The winner's result, from the journal if it is there. It has no consequence.
  CheckResult try_on_winner(const Check& check, Stage stage) { return result_of(check, winner_, stage); }
  // A failure rejects the winner, unless the default has it too. After a rejection no more checks run.
  CheckResult require(const Check& check);

 private:
  CheckResult result_of(const Check& check, const Trial& trial, Stage stage = Stage::audit);
  bool is_excused(const Check& check);
  bool has_rejected_another(const Check& check) const;
  void reject(const Check& check, const Trial& source, const Measurement& fault);
  void reject_others(const Check& check);

  const ProblemSpace& space_;
  Trial winner_;
  TrialRecorder& recorder_;
  const TuneContext& context_;
  std::set<std::string> warned_causes_;
  bool has_rejected_ = false;
};

}  // namespace lt
