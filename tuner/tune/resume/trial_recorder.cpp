#include "tuner/run/logbook.hpp"

#include <algorithm>
#include <set>

#include "drivers/hash.hpp"
#include "tuner/model/text.hpp"
#include "tuner/run/doubts.hpp"
#include "tuner/run/history.hpp"
#include "tuner/run/identity.hpp"
#include "tuner/run/recall.hpp"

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

Logbook::Logbook(const Problem& problem, const Start& start, Equipment& equipment, std::function<void()> progressed)
    : problem_(problem),
      with_(equipment),
      progressed_(std::move(progressed)),
      reference_(charged_to(with_.spent.compile_s, [&] { return with_.reference.beside(problem, start.candidate); })),
      run_(run_of(problem, with_.compiler.recipe(), reference_, with_.bench.gpu())),
      today_(start.candidate.config),
      default_launch_hash_(launch_hash(start.candidate)),
      evaluator_(problem, with_.compiler, with_.bench, with_.spent,
                 {.finished = [this](const Trial& trial) { finished(trial); },
                  .checkpoint = with_.listener.checkpoint,
                  .prepare = [this] { return timeout_s(); }}),
      watch_({[this] { return measure_control(); }, [this](const Entry& entry) { record(entry); }}) {
  run_.is_fresh = with_.options.fresh;
  if (with_.options.replay)
    run_.setup_hash = Hash().add(run_.setup_hash).add(MappedFile(*with_.options.replay).bytes()).hex();
}

std::size_t Logbook::resume(const std::function<bool(const Config&)>& is_allowed, Clock::time_point deadline) {
  if (with_.options.fresh) return 0;
  const std::span<const Run> runs = runs_to_resume(with_.store.earlier_runs(), run_);
  const Trial* control = nullptr;
  for (const Run& run : runs) {
    if (!has_same_setup(run, run_)) continue;
    earlier_ = &run;
    if (const Trial* calmest = calmest_control(run)) control = calmest;
  }
  std::vector<Trial> trials = finished_trials(runs, run_);
  std::erase_if(trials, [&](const Trial& trial) { return !is_allowed(trial.config); });
  std::vector<Config> unsettled = adopt(std::move(trials), control);
  const std::size_t adopted = evaluator_.trials().size();

  const Run* predecessor = predecessor_of(with_.store.earlier_runs(), run_, default_launch_hash_);
  std::vector<Config> tried_before;
  if (predecessor != nullptr) {
    for (const Trial& trial : finished_trials(runs_to_resume(with_.store.earlier_runs(), *predecessor), *predecessor)) {
      evaluator_.precedents().add(trial);
      if (is_allowed(trial.config)) tried_before.push_back(trial.config);
    }
  }
  evaluator_.evaluate(today_);
  // Where even the default's machine code has changed, the search is better off starting afresh.
  if (predecessor != nullptr && (evaluator_.precedents().hold() || predecessor->fingerprint == run_.fingerprint))
    std::ranges::move(tried_before, std::back_inserter(unsettled));
  for (const Config& config : unsettled) {
    if (evaluator_.trials().size() + evaluator_.pending() < with_.options.budget.value_or(SIZE_MAX))
      evaluator_.submit(config);
  }
  while (evaluator_.next(deadline) != nullptr) {
  }
  evaluator_.abandon_pending();
  return adopted + evaluator_.precedents().taken();
}

std::vector<Config> Logbook::adopt(std::vector<Trial> trials, const Trial* control) {
  const Trial* best = nullptr;
  for (const Trial& trial : trials) {
    if (trial.ok() && (best == nullptr || trial.time_us() < best->time_us())) best = &trial;
  }
  const double cut_off_now_s = cut_off_s(best);
  std::set<std::string> cut_too_short;  // by a best config that the spec no longer has
  for (const Trial& trial : trials) {
    if (trial.cut_off_s.value_or(HUGE_VAL) < cut_off_now_s) cut_too_short.insert(trial.launch_hash);
  }
  const std::string hang = log_of_hang(with_.options.compiling.time_limit);

  std::vector<Config> timed;
  std::vector<Config> unsettled;
  for (Trial& trial : trials) {
    const Status status = trial.measurement.status;
    // These cost little to find again, and their cause may be gone.
    if (status == Status::skipped || (status == Status::compile_failed && trial.measurement.detail != hang)) {
      known_failures_[key_of(trial.config)] = status;
      unsettled.push_back(trial.config);
    } else if (cut_too_short.contains(trial.launch_hash) || (best == nullptr && lost_the_worker(trial)) ||
               trial.measurement.detail.find("OUT_OF_MEMORY") != std::string::npos) {
      unsettled.push_back(trial.config);
    } else {
      if (was_timed(trial)) timed.push_back(trial.config);
      evaluator_.adopt(std::move(trial));
    }
  }
  if (control != nullptr) watch_.inherit(std::move(timed), *control);
  return unsettled;
}

void Logbook::doubt_last_losses() {
  for (const Trial& trial : evaluator_.trials()) {
    if (std::ranges::count(last_losses_, trial.launch_hash) == 0) continue;
    record(
        {Stage::drifted, {.config = trial.config, .measurement = {Status::skipped, "the GPU may have been at fault"}}});
  }
}

Reference Logbook::prepare(const Candidate& reference) {
  const Spec& spec = problem_.spec;
  return with_.bench.prepare({problem_.sizes, run_.fingerprint, reference, spec.tolerance, spec.l2,
                              spec.timeout_s.value_or(reference_timeout_s)});
}

double Logbook::timeout_s() {
  if (timeout_s_) return *timeout_s_;
  const Reference reference = charged_to(with_.spent.startup_s, [&] { return prepare(reference_); });
  if (reference.measurement.status != Status::ok)
    throw ReferenceFailed(blame_reference(problem_.spec, reference_, reference.measurement));
  std::ranges::for_each(reference.warnings, with_.listener.warn);
  with_.store.open(run_);
  return timeout_s_.emplace(candidate_timeout_s(problem_.spec, reference.measurement));
}

void Logbook::record(const Entry& entry) {
  timeout_s();
  with_.store.record(run_, entry);
  if (!lost_the_worker(entry.trial) || (entry.stage == Stage::trial && entry.trial.duplicate)) return;
  last_losses_.push_back(entry.trial.launch_hash);
  if (last_losses_.size() > suspicious_losses) last_losses_.pop_front();
}

void Logbook::finished(const Trial& trial) {
  const auto known = known_failures_.find(key_of(trial.config));
  const Measurement& now = trial.measurement;
  const bool is_known = known != known_failures_.end() && known->second == now.status &&
                        now.detail != log_of_hang(with_.options.compiling.time_limit);
  if (!is_known) record({Stage::trial, trial});
  if (was_timed(trial) && run_.measured == Measured::gpu) watch_.timed(trial.config);
  progressed_();
}

Trial Logbook::measure_control() {
  if (!control_) {
    const Trial* today = evaluator_.find(today_);
    const Trial* chosen = today != nullptr && today->ok() ? today : evaluator_.best();
    if (chosen == nullptr) return {.measurement = {Status::skipped}};
    control_ = chosen->config;
  }
  return evaluator_.measure(problem_, *control_, Stage::control);
}

double Logbook::repeat_drifted(Clock::time_point deadline) {
  if (run_.measured != Measured::gpu) return 0;
  watch_.check();
  const std::vector<Config> doubted = watch_.take_doubted();
  if (doubted.empty()) return 0;
  watch_.check();  // so that the control which raised the doubt does not also stand before the repeats
  const std::size_t repeated = evaluator_.repeat(doubted, deadline);
  watch_.check();
  const std::size_t left = doubted.size() - repeated + watch_.take_doubted().size();
  with_.listener.warn(
      fmt::format("the GPU's pace drifted by up to {:.0f}%, as with throttling or another process on it; {} repeated{}",
                  100 * watch_.worst(), counted(repeated, "timing"),
                  left > 0 ? fmt::format(", and {} still in doubt, which the next run measures again", left) : ""));
  return left > 0 ? watch_.worst() : 0;
}

double Logbook::drift_during(const std::vector<Finalist>& finalists) {
  if (run_.measured != Measured::gpu) return 0;
  double drift = watch_.check();
  for (const Finalist& finalist : finalists) drift = std::max(drift, watch_.drift_of(finalist.trial));
  return drift;
}

}  // namespace lt
