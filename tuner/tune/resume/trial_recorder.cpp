#include "tuner/tune/resume/trial_recorder.hpp"

#include <algorithm>
#include <set>

#include "drivers/system/hash.hpp"
#include "drivers/system/text.hpp"
#include "tuner/model/wire_types.hpp"
#include "tuner/tune/audit/audit.hpp"
#include "tuner/tune/diagnostics.hpp"
#include "tuner/tune/resume/earlier_runs.hpp"

namespace lt {
namespace {

constexpr double reference_timeout_s = 60;

double candidate_timeout_s(const Spec& spec, const Measurement& reference) {
  const double reference_s = reference.samples_us.empty() ? 0 : timing_of(reference.samples_us).time_us / 1e6;
  return spec.timeout_s.value_or(std::max(5.0, std::ceil(20 * reference_s)));
}

// A time-out is a timing too: another process may have caused it.
bool was_timed(const Trial& trial) {
  return (trial.ok() || trial.measurement.status == Status::timed_out) && !trial.duplicate;
}

bool lost_the_worker(const Trial& trial) {
  return trial.measurement.status == Status::crashed || trial.measurement.status == Status::timed_out;
}

}  // namespace

TrialRecorder::TrialRecorder(const ProblemSpace& space, Candidate reference, TuneContext& context,
                             Clock::time_point deadline)
    : space_(space),
      context_(context),
      deadline_(deadline),
      reference_(std::move(reference)),
      run_(run_of(space.problem, context_.compiler.kernel_source(), reference_, context_.bench.gpu())),
      evaluator_(space.problem, context_.compiler, context_.bench, context_.spent,
                 {.finished = [this](const Trial& trial) { finished(trial); },
                  .checkpoint = context_.listener.checkpoint,
                  .prepare = [this] { return use_own_reference(); }}),
      drift_monitor_({[this] { return measure_control(); }, [this](const Entry& entry) { record(entry); }}) {
  run_.is_fresh = context_.options.fresh;
  if (context_.options.replay)
    run_.setup_hash = Hash().add(run_.setup_hash).add(MappedFile(*context_.options.replay).bytes()).hex();
}

void TrialRecorder::resume() {
  if (context_.options.fresh) return;
  const std::span<const Run> runs = runs_to_resume(context_.store.earlier_runs(), run_);
  const Trial* control = nullptr;
  for (const Run& run : runs) {
    if (!has_same_setup(run, run_)) continue;
    earlier_ = &run;
    for (const Entry& entry : run.entries) remember(entry);
    if (const Trial* fastest = fastest_control(run)) control = fastest;
  }
  for (const Trial& trial : finished_trials(runs, run_, Stage::rewrite))
    earlier_rewrites_[key_of(trial.config)] = trial;
  std::vector<Trial> trials = finished_trials(runs, run_);
  std::erase_if(trials, [&](const Trial& trial) { return !space_.allows(trial.config); });
  std::vector<Config> unsettled = adopt(std::move(trials), control);
  const std::size_t adopted = evaluator_.trials().size();

  const Run* predecessor =
      run_before_change(context_.store.earlier_runs(), run_, launch_hash(space_.default_code.candidate));
  std::vector<Config> tried_before;
  if (predecessor != nullptr) {
    for (const Trial& trial :
         finished_trials(runs_to_resume(context_.store.earlier_runs(), *predecessor), *predecessor)) {
      // A range that the spec now states may admit what the audit rejected.
      if (!trial.audit) evaluator_.reusable_timings().add(trial);
      if (space_.allows(trial.config)) tried_before.push_back(trial.config);
    }
  }
  evaluator_.evaluate(space_.default_config());
  // Where even the default's machine code has changed, the search is better off starting afresh.
  if (predecessor != nullptr && (evaluator_.reusable_timings().hold() || predecessor->fingerprint == run_.fingerprint))
    std::ranges::move(tried_before, std::back_inserter(unsettled));
  for (const Config& config : unsettled) {
    if (evaluator_.trials().size() + evaluator_.pending() < context_.options.budget.value_or(SIZE_MAX))
      evaluator_.submit(config);
  }
  evaluator_.finish_pending(deadline_);
  resumed_ = adopted + evaluator_.reusable_timings().taken();
}

std::vector<Config> TrialRecorder::adopt(std::vector<Trial> trials, const Trial* control) {
  const Trial* best = nullptr;
  for (const Trial& trial : trials) {
    if (trial.ok() && (best == nullptr || trial.time_us() < best->time_us())) best = &trial;
  }
  const double cut_off_now_s = cut_off_s(best);
  std::set<std::string> cut_too_short;  // by a best config that the spec no longer has
  for (const Trial& trial : trials) {
    if (trial.cut_off_s.value_or(HUGE_VAL) < cut_off_now_s) cut_too_short.insert(trial.launch_hash);
  }

  std::vector<Config> timed;
  std::vector<Config> unsettled;
  for (Trial& trial : trials) {
    const bool has_more_time_to_compile = trial.measurement.status == Status::compile_failed &&
                                          trial.compile_s < context_.options.compiling.time_limit.count();
    if (trial.measurement.should_retry() || has_more_time_to_compile) {
      known_failures_[key_of(trial.config)] = trial.measurement.status;
      unsettled.push_back(trial.config);
    } else if (cut_too_short.contains(trial.launch_hash) || (best == nullptr && lost_the_worker(trial))) {
      unsettled.push_back(trial.config);
    } else {
      if (was_timed(trial)) timed.push_back(trial.config);
      evaluator_.adopt(std::move(trial));
    }
  }
  if (control != nullptr) drift_monitor_.inherit(std::move(timed), *control);
  return unsettled;
}

void TrialRecorder::submit_rewritten(const Config& config, bool has_room) {
  const auto earlier = earlier_rewrites_.extract(key_of(config));
  if (earlier && !earlier.mapped().measurement.should_retry()) {
    evaluator_.adopt(earlier.mapped());
    ++resumed_;
    return;
  }
  if (earlier) known_failures_[earlier.key()] = earlier.mapped().measurement.status;
  if (has_room) evaluator_.submit(config);
}

void TrialRecorder::invalidate_last_losses() {
  for (const Trial* trial : evaluator_.all_trials()) {
    if (std::ranges::count(last_losses_, trial->launch_hash) == 0) continue;
    record({Stage::drifted,
            {.config = trial->config, .measurement = {Status::skipped, "the GPU may have been at fault"}}});
  }
}

void TrialRecorder::invalidate_timings() {
  for (const Trial* trial : evaluator_.all_trials()) {
    if (was_timed(*trial))
      record({Stage::drifted,
              {.config = trial->config, .measurement = {Status::skipped, "another process used the GPU"}}});
  }
}

GpuLoad TrialRecorder::gpu_load() {
  GpuLoad load = context_.bench.gpu_load();
  if (load.other_processes > 0 && context_.racecheck.is_running()) --*load.other_processes;
  return load;
}

std::optional<std::size_t> TrialRecorder::recorded_turns(const Config& config) {
  use_own_reference();  // which tells a replay the sizes
  return context_.bench.recorded_turns(config);
}

const Reference& TrialRecorder::use_reference(const Candidate& reference, const Tolerance& tolerance, double timeout_s,
                                              const std::string& check) {
  const std::string key = launch_hash(reference) + wire::encode(reference.randomness, tolerance);
  if (std::exchange(context_.reference_owner, this) == this && key == prepared_key_) return prepared_;
  prepared_key_.clear();
  prepared_ =
      context_.bench.prepare({space_.problem.sizes, run_.fingerprint, reference, tolerance, space_.problem.spec.l2,
                              timeout_s, wait_for(context_.harness_cubin, context_.listener.checkpoint), check});
  prepared_key_ = key;
  return prepared_;
}

const Reference& TrialRecorder::own_reference() {
  if (!own_reference_) use_own_reference();
  return *own_reference_;
}

double TrialRecorder::use_own_reference() {
  const Spec& spec = space_.problem.spec;
  const auto prepare = [&](const std::string& check) -> const Reference& {
    const Reference& reference =
        use_reference(reference_, spec.tolerance, spec.timeout_s.value_or(reference_timeout_s), check);
    if (reference.measurement.status != Status::ok)
      throw ReferenceFailed(explain_reference_failure(spec, reference_, reference.measurement));
    return reference;
  };
  if (!own_reference_) {
    prepare_audit(space_, context_);
    own_reference_ = charged_to(context_.spent.startup_s, [&] { return prepare(""); });
    own_key_ = prepared_key_;
    std::ranges::for_each(own_reference_->warnings, context_.listener.warn);
    context_.store.open(run_);
  }
  if (!has_own_reference()) prepare(context_.reference_owner == this ? "after the audit" : "");
  return candidate_timeout_s(spec, own_reference_->measurement);
}

void TrialRecorder::remember(const Entry& entry) {
  const Trial& trial = entry.trial;
  if (entry.stage == Stage::final && trial.ok()) finals_[key_of(trial.config)] = trial;
  if (entry.stage == Stage::drifted) finals_.erase(key_of(trial.config));
  // What could not run may run next time.
  if (trial.audit && entry.stage != Stage::rejected && trial.audit->outcome != AuditOutcome::not_run)
    audits_[{trial.launch_hash, trial.audit->name}] = trial;
}

const Trial* TrialRecorder::timed_in_turns(const Config& config) const {
  const auto found = finals_.find(key_of(config));
  return found != finals_.end() ? &found->second : nullptr;
}

const Trial* TrialRecorder::audited(const Trial& trial, const std::string& check) const {
  const auto found = audits_.find({trial.launch_hash, check});
  return found != audits_.end() ? &found->second : nullptr;
}

bool TrialRecorder::has_been_audited(const Trial& trial) const {
  const auto first = audits_.lower_bound({trial.launch_hash, ""});
  return first != audits_.end() && first->first.first == trial.launch_hash;
}

void TrialRecorder::record(const Entry& entry) {
  own_reference();
  context_.store.record(run_, entry);
  remember(entry);
  if (!lost_the_worker(entry.trial) || (entry.stage == search_stage_of(entry.trial.config) && entry.trial.duplicate))
    return;
  last_losses_.push_back(entry.trial.launch_hash);
  if (last_losses_.size() > suspicious_losses) last_losses_.pop_front();
}

void TrialRecorder::finished(const Trial& trial) {
  const auto known = known_failures_.find(key_of(trial.config));
  const Measurement& now = trial.measurement;
  const bool is_known =
      known != known_failures_.end() && known->second == now.status && !trial.ok() && now.should_retry();
  if (!is_known) record({search_stage_of(trial.config), trial});
  if (was_timed(trial) && run_.measured == Measured::gpu) drift_monitor_.timed(trial.config);
  report_progress();
}

bool TrialRecorder::is_short_of_time() const {
  constexpr double launches_of_a_final_round = 20;
  const Trial* best = evaluator_.best();
  return best != nullptr && best->time_us() > very_long_kernel_us &&
         Seconds(deadline_ - Clock::now()).count() < launches_of_a_final_round * best->time_us() / 1e6;
}

void TrialRecorder::plan(std::size_t more) {
  planned_ = evaluator_.count() + more;
  report_progress();
}

void TrialRecorder::report_progress() const {
  if (planned_ == 0) return;  // the default comes before there is a plan
  Progress progress{.done = evaluator_.count(), .failed = evaluator_.failed()};
  progress.planned = std::max(planned_, progress.done);
  if (const Trial* best = evaluator_.fastest()) {
    progress.best = best->config;
    progress.best_us = best->time_us();
  }
  if (const std::size_t fresh = progress.done - resumed_; fresh > 1) {
    const double each_s = evaluator_.elapsed_s() / static_cast<double>(fresh);
    progress.seconds_left = std::clamp(Seconds(deadline_ - Clock::now()).count(), 0.0,
                                       each_s * static_cast<double>(progress.planned - progress.done));
  }
  context_.listener.progressed(progress);
}

Trial TrialRecorder::measure_control() {
  if (!control_) {
    const Trial* default_trial = evaluator_.find(space_.default_config());
    const Trial* chosen = default_trial != nullptr && default_trial->ok() ? default_trial : evaluator_.best();
    if (chosen == nullptr) return {.measurement = {Status::skipped}};
    control_ = chosen->config;
  }
  return evaluator_.measure(space_.problem, *control_, Stage::control);
}

double TrialRecorder::repeat_drifted() {
  if (run_.measured != Measured::gpu) return 0;
  drift_monitor_.check();
  const std::vector<Config> drifted = drift_monitor_.take_drifted();
  if (drifted.empty()) return 0;
  drift_monitor_.check();  // so that the control which raised the doubt does not also stand before the repeats
  const std::size_t repeated = evaluator_.repeat(drifted, deadline_);
  drift_monitor_.check();
  const std::size_t left = drifted.size() - repeated + drift_monitor_.take_drifted().size();
  context_.listener.warn(
      fmt::format("the GPU's speed drifted by up to {:.0f}%, as happens when it throttles or another process uses it; "
                  "{} repeated{}",
                  100 * drift_monitor_.worst(), counted(repeated, "timing"),
                  left > 0 ? fmt::format(", and {} still in doubt, which the next run measures again", left) : ""));
  return left > 0 ? drift_monitor_.worst() : 0;
}

double TrialRecorder::drift_during(const std::vector<Trial>& finalists) {
  if (run_.measured != Measured::gpu) return 0;
  double drift = drift_monitor_.check();
  for (const Trial& trial : finalists) drift = std::max(drift, drift_monitor_.drift_of(trial));
  return drift;
}

}  // namespace lt
