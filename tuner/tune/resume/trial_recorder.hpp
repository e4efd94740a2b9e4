#pragma once

#include <deque>
#include <functional>
#include <map>

#include "tuner/run/drift.hpp"
#include "tuner/run/evaluator.hpp"
#include "tuner/run/problem_run.hpp"

namespace lt {

// The reference did not run cleanly, so nothing can be measured.
class ReferenceFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One problem's trials: those of earlier runs, and new ones, which it journals and watches for drift. It leaves the GPU
// and the journal alone until something has to be measured.
class Logbook {
 public:
  Logbook(const Problem& problem, const Start& start, Equipment& equipment, std::function<void()> progressed);
  Logbook(const Logbook&) = delete;
  Logbook& operator=(const Logbook&) = delete;

  Evaluator& evaluator() { return evaluator_; }
  const Run& run() const { return run_; }
  // The last run of this setup, unless anything has been measured since.
  const Run* unchanged_since() const { return timeout_s_ ? nullptr : earlier_; }

  // Takes over the earlier trials that `is_allowed` accepts, and says how many need no measuring.
  std::size_t resume(const std::function<bool(const Config&)>& is_allowed, Clock::time_point deadline);
  void record(const Entry& entry);
  // Replaces the reference.
  Reference prepare(const Candidate& reference);

  // Measures again what was timed while the GPU's pace drifted, and warns of it. Gives the drift, as a fraction, if any
  // timing stays in doubt.
  double repeat_drifted(Clock::time_point deadline);
  // Once the bench is lost: the next run is to try again what seemed to crash or hang just before.
  void doubt_last_losses();
  // How far the pace drifted during the final round of these, as a fraction.
  double drift_during(const std::vector<Finalist>& finalists);

 private:
  // Gives the configs that must be tried again.
  std::vector<Config> adopt(std::vector<Trial> trials, const Trial* control);
  double timeout_s();
  void finished(const Trial& trial);
  Trial measure_control();

  const Problem& problem_;
  Equipment& with_;
  std::function<void()> progressed_;
  Candidate reference_;
  Run run_;
  const Run* earlier_ = nullptr;
  std::optional<double> timeout_s_;  // known once the reference has run
  std::map<std::string, Status> known_failures_;
  std::deque<std::string> last_losses_;  // their launches
  std::optional<Config> control_;
  Config today_;
  std::string default_launch_hash_;
  Evaluator evaluator_;
  DriftWatch watch_;
};

}  // namespace lt
