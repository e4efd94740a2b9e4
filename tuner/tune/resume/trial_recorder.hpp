#pragma once

#include <deque>
#include <map>

#include "tuner/tune/audit/clearance.hpp"
#include "tuner/tune/context.hpp"
#include "tuner/tune/drift_monitor.hpp"
#include "tuner/tune/evaluator.hpp"
#include "tuner/tune/problem_space.hpp"

namespace lt {

// The reference did not run cleanly, so nothing can be measured.
class ReferenceFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One problem's trials: those of earlier runs, and new ones, which it journals and watches for drift. It leaves the GPU
// and the journal alone until something has to be measured.
class TrialRecorder {
 public:
  // The output of `reference` is the truth. Trials stop at the deadline.
  TrialRecorder(const ProblemSpace& space, Candidate reference, TuneContext& context, Clock::time_point deadline);
  TrialRecorder(const TrialRecorder&) = delete;
  TrialRecorder& operator=(const TrialRecorder&) = delete;

  Evaluator& evaluator() { return evaluator_; }
  const Run& run() const { return run_; }
  // The last run of this setup, unless anything has been measured since.
  const Run* unchanged_since() const { return own_reference_ ? nullptr : earlier_; }

  // Takes over the earlier trials that the space allows.
  void resume();
  // How many of those needed no measuring.
  std::size_t resumed() const { return resumed_; }
  // Whether the kernel runs so long that the time limit leaves no room for launches that the verdict can do without.
  bool is_short_of_time() const;
  // Tells the listener that so many more configs are to come.
  void plan(std::size_t more);
  void record(const Entry& entry);
  // The counters that this run has read, by launch.
  std::map<std::string, Metrics>& counters_read() { return counters_read_; }
  // The configs that have passed the audit in this run.
  std::map<std::string, Clearance>& clearances() { return clearances_; }
  // Takes over an earlier run's trial of a rewritten config, or else submits it if it `has_room`. Such trials are taken
  // over only as the search comes to them, so that it goes the same way as before.
  void submit_rewritten(const Config& config, bool has_room);
  // A config as it was last timed in turns, in this run or an earlier one. Null if it has not been.
  const Trial* timed_in_turns(const Config& config) const;
  // What a check of the audit made of this launch, in this run or an earlier one. Null if it has not run.
  const Trial* audited(const Trial& trial, const std::string& check) const;
  bool has_been_audited(const Trial& trial) const;

  // How the problem's own reference ran. The first call runs it, and opens the run in the journal.
  const Reference& own_reference();
  bool has_own_reference() const { return context_.reference_owner == this && prepared_key_ == own_key_; }
  // Makes that the truth again, if it is not, and gives the seconds that a launch may take.
  double use_own_reference();
  // Makes another the truth, for a check of the audit.
  const Reference& use_reference(const Candidate& reference, const Tolerance& tolerance, double timeout_s,
                                 const std::string& check);

  // Measures again what was timed while the GPU's speed drifted, and warns of it. Gives the drift, as a fraction, if
  // any timing stays in doubt.
  double repeat_drifted();
  // Once the bench is lost: the next run is to try again what seemed to crash or hang just before.
  void invalidate_last_losses();
  // After a run beside another process: the next run is to measure every timing again.
  void invalidate_timings();
  GpuLoad gpu_load();
  std::optional<std::size_t> recorded_turns(const Config& config);
  // How far the speed drifted during the final round of these, as a fraction.
  double drift_during(const std::vector<Trial>& finalists);

 private:
  // Gives the configs that must be tried again.
  std::vector<Config> adopt(std::vector<Trial> trials, const Trial* control);
  void remember(const Entry& entry);
  void finished(const Trial& trial);
  void report_progress() const;
  Trial measure_control();

  const ProblemSpace& space_;
  TuneContext& context_;
  Clock::time_point deadline_;
  Candidate reference_;
  Run run_;
  const Run* earlier_ = nullptr;
  std::optional<Reference> own_reference_;
  std::string prepared_key_;                       // of the reference that the bench has now
  std::map<std::string, Trial> earlier_rewrites_;  // by config
  std::map<std::string, Trial> finals_;            // by config
  std::map<std::string, Metrics> counters_read_;
  std::map<std::string, Clearance> clearances_;
  std::string own_key_;
  Reference prepared_;
  std::map<std::pair<std::string, std::string>, Trial> audits_;  // by launch and check
  std::map<std::string, Status> known_failures_;
  std::deque<std::string> last_losses_;  // their launches
  std::optional<Config> control_;
  std::size_t resumed_ = 0;
  std::size_t planned_ = 0;
  Evaluator evaluator_;
  DriftMonitor drift_monitor_;
};

}  // namespace lt
