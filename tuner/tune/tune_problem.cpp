#include "tuner/run/problem_run.hpp"

#include <algorithm>

#include "tuner/compile/declarations.hpp"
#include "tuner/model/baselines.hpp"
#include "tuner/model/live.hpp"
#include "tuner/model/text.hpp"
#include "tuner/run/counting.hpp"
#include "tuner/run/doubts.hpp"
#include "tuner/run/explore.hpp"
#include "tuner/run/logbook.hpp"
#include "tuner/run/recall.hpp"

namespace lt {
namespace {

// Sizes that no tile divides, each a little below its own so that no limit is passed. Small sizes are settings, such as
// a filter's width, and stay. Data from a file fits only its own sizes, and a program's gives way to the spec's.
std::optional<Problem> at_ragged_sizes(Problem problem) {
  constexpr std::int64_t least_length = 64;
  bool changed = false;
  problem.live.reset();
  for (auto& [name, value] : problem.sizes) {
    const auto* length = value.get_if<std::int64_t>();
    if (length == nullptr || *length < least_length) continue;
    value = {(*length - 3) | 1};
    changed = true;
  }
  return changed && problem.files.empty() ? std::optional(std::move(problem)) : std::nullopt;
}

class ProblemRun {
 public:
  ProblemRun(const Problem& problem, Equipment& equipment)
      : problem_(problem),
        with_(equipment),
        start_(charged_to(with_.spent.compile_s,
                          [&] { return start_of(problem, with_.compiler, with_.listener.checkpoint); })),
        configs_(problem, start_.blocks),
        log_(problem, start_, with_, [this] { report_progress(); }),
        tuned_{.problem = problem, .measured = run_.measured, .points = configs_.space().count()} {}

  Tuned tune(const Recording& hints, Clock::time_point deadline) {
    require_a_config(problem_, configs_.space());
    occupancy_api_ = occupancy_api_config(problem_, configs_, today(), start_.candidate.resources);
    with_.listener.started(problem_, run_.measured);
    std::ranges::for_each(start_.notes, with_.listener.note);
    try {
      tuned_.resumed = log_.resume([this](const Config& config) { return is_allowed(config); }, deadline);
      explore(hints, deadline);
      if (!recall_earlier_verdict()) reach_a_verdict();
      conclude();
    } catch (const ReferenceFailed& failure) {
      tuned_.failure = failure.what();
    } catch (const BenchLost& lost) {
      log_.doubt_last_losses();
      fail(lost.cause(), "{}. The finished trials are kept, and the same command resumes.", lost.what());
    }
    return std::move(tuned_);
  }

 private:
  const Config& today() const { return start_.candidate.config; }

  // Whether the spec lets this config win. Every trial's config is such a one.
  bool is_allowed(const Config& config) const {
    const auto without_derived_knobs = [this](Config stripped) {
      if (start_.derives_caps) stripped.max_registers.reset();
      if (start_.derives_carveouts) stripped.carveout.reset();
      return stripped;
    };
    const Config listed = without_derived_knobs(config);
    return key_of(listed) == key_of(without_derived_knobs(today())) || configs_.point_of(listed);
  }

  void explore(const Recording& hints, Clock::time_point deadline) {
    const std::size_t budget = with_.options.budget.value_or(std::numeric_limits<std::size_t>::max());
    const bool refines = start_.derives_caps || start_.derives_carveouts;
    deadline_ = deadline;
    evaluator_.evaluate(today());
    compile_occupancy_api_early();
    std::vector<Outcome> fitting = hints_for(configs_.space(), hints);
    if (with_.options.warm_start && fitting.empty() && tuned_.points != 1) {
      with_.listener.warn(with_.options.warm_start->string() + " has no config that fits this space");
    }
    Search search(configs_, evaluator_, with_.options, std::move(fitting), with_.spent);
    plan(std::min(search.budget() - std::min(search.budget(), search.tried()),
                  budget - std::min(budget, evaluator_.trials().size())));

    // A search that cannot cover the space leaves a little for the knobs, and takes back what they do not use.
    const bool covers = tuned_.points && *tuned_.points <= budget;
    const std::size_t reserved = refines && !covers ? std::min<std::size_t>(budget / 5, 24) : 0;
    search.run({budget - reserved, refines ? deadline - (deadline - Clock::now()) / 8 : deadline});
    refine_hardware_knobs(problem_, start_, evaluator_, {budget, deadline}, [this](std::size_t more) { plan(more); });
    if (reserved > 0) search.run({budget, deadline});
    tuned_.points_tried = search.tried();
    gave_up_ = search.is_hopeless();
  }

  // Else it would be the one compile that the final round waits for.
  void compile_occupancy_api_early() {
    try {
      if (occupancy_api_ && evaluator_.find(*occupancy_api_) == nullptr)
        with_.compiler.compile(problem_, *occupancy_api_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a define fails at this config, and its trial will say so
    }
  }

  void plan(std::size_t more) {
    planned_ = evaluator_.trials().size() + more;
    report_progress();
  }

  void report_progress() const {
    if (planned_ == 0) return;  // the default comes before there is a plan
    Progress progress{.done = evaluator_.trials().size(), .failed = evaluator_.failed()};
    progress.planned = std::max(planned_, progress.done);
    if (const Trial* best = evaluator_.best()) {
      progress.best = best->config;
      progress.best_us = best->time_us();
    }
    if (const std::size_t fresh = progress.done - tuned_.resumed; fresh > 1) {
      const double each_s = *evaluator_.trials().back().elapsed_s / static_cast<double>(fresh);
      progress.seconds_left = std::clamp(Seconds(deadline_ - Clock::now()).count(), 0.0,
                                         each_s * static_cast<double>(progress.planned - progress.done));
    }
    with_.listener.progressed(progress);
  }

  // `unlisted` gives the trial of a pick that the search did not try.
  void find_occupancy_api(const std::function<std::optional<Trial>(const Config&)>& unlisted) {
    const std::optional<Config>& config = occupancy_api_;
    if (config)
      tuned_.occupancy_api = evaluator_.find(*config) != nullptr ? *evaluator_.find(*config) : unlisted(*config);
    for (const Trial& trial : evaluator_.trials()) {
      if (gave_wrong_output(trial)) evaluator_.overrule(trial);
    }
  }

  // False if no config is correct.
  bool enter_finalists() {
    tuned_.today = *evaluator_.find(today());
    if (const Trial* tried = tuned_.occupancy_api ? evaluator_.find(tuned_.occupancy_api->config) : nullptr)
      tuned_.occupancy_api = *tried;
    if (evaluator_.best() == nullptr) return false;
    finalists_ = choose_finalists(evaluator_, tuned_.today, tuned_.occupancy_api);
    for (Finalist& finalist : finalists_) finalist.may_win = is_allowed(finalist.trial.config);
    return true;
  }

  void note_baselines() {
    for (const Finalist& finalist : finalists_) {
      if (finalist.is_default) tuned_.today = finalist.trial;
      if (finalist.is_occupancy_api) tuned_.occupancy_api->measurement = finalist.trial.measurement;
    }
  }

  bool recall_earlier_verdict() {
    const Run* earlier = log_.unchanged_since();
    const std::optional<Best> saved = earlier != nullptr ? with_.store.saved_for(run_) : std::nullopt;
    if (!saved) return false;
    bool is_complete = true;
    find_occupancy_api([&](const Config& config) {
      const Trial* trial = recall(*earlier, Stage::baseline, {.config = config});
      is_complete = trial != nullptr;
      return is_complete ? std::optional(*trial) : std::nullopt;
    });
    if (!is_complete || !enter_finalists() ||
        !recall_verdict(*earlier, finalists_, *saved, problem_.spec, with_.options.metrics))
      return false;
    // Code can change under one fingerprint: a new comment moves the line that `assert` reports.
    if (evaluator_.code_for(saved->config).hash != saved->code_hash) return false;
    // Counters that were refused then may be allowed now.
    const bool lacks_counters = with_.options.metrics != CountWhich::none && saved->metrics.empty();
    if (lacks_counters && !with_.bench.obstacle_to_counting(problem_.spec.metrics)) return false;
    note_baselines();
    tuned_.best = saved;
    tuned_.best->device = problem_.device;
    return tuned_.saved = tuned_.recalled = true;
  }

  // It is held again without a finalist that fails, and once more if the GPU's pace drifts.
  std::optional<Finalist> hold_final_round() {
    for (bool may_repeat = true; enter_finalists();) {
      run_final_round(problem_, finalists_, evaluator_);
      for (const Finalist& finalist : finalists_) log_.record({Stage::final, finalist.trial});
      note_baselines();
      if (!std::ranges::all_of(finalists_, &Trial::ok, &Finalist::trial)) continue;
      drift_ = log_.drift_during(finalists_);
      if (drift_ == 0 || !std::exchange(may_repeat, false)) return *judge(finalists_);
    }
    return std::nullopt;
  }

  void reach_a_verdict() {
    const double search_drift = log_.repeat_drifted(deadline_);
    find_occupancy_api([this](const Config& config) {
      Trial trial = evaluator_.measure(problem_, config, Stage::baseline);
      log_.record({Stage::baseline, trial});
      return trial;
    });
    const std::optional<Finalist> winner = hold_final_round();
    if (!winner) return refute_saved_winner();
    Best& best = tuned_.best.emplace(describe(*winner));
    if (drift_ > 0 || search_drift > 0) best.drift = 100 * std::max(drift_, search_drift);
    if (drift_ > 0) {
      with_.listener.warn(
          fmt::format("the GPU's pace drifted by {:.0f}% in the final round, so its times may be too long; tune again "
                      "when the GPU is quiet",
                      100 * drift_));
    }
    charged_to(with_.spent.gpu_s, [&] { count_finalists(problem_, run_, finalists_, evaluator_, with_, best); });
    best.other_sizes = holds_at_other_sizes(best.config);
    tuned_.saved = with_.store.save(best);
  }

  void refute_saved_winner() {
    std::optional<Best> saved = with_.store.saved_for(run_);
    const Trial* trial = saved && run_.measured == Measured::gpu ? evaluator_.find(saved->config) : nullptr;
    if (trial == nullptr || !gave_wrong_output(*trial) || saved->fingerprint != run_.fingerprint) return;
    saved->refuted = true;
    with_.store.save(*saved);
    with_.listener.warn(fmt::format("the saved winner, {}, is wrong now, and is marked so", to_string(saved->config)));
  }

  Candidate candidate_for(const Config& config) { return candidate_of(problem_, config, evaluator_.code_for(config)); }

  Best describe(const Finalist& winner) {
    const Config& config = winner.trial.config;
    const Candidate candidate = candidate_for(config);
    const Launch& launch = candidate.launch;
    const auto time_of = [](const std::optional<Trial>& trial) {
      return trial && trial->ok() ? std::optional(trial->time_us()) : std::nullopt;
    };
    const auto baseline_of = [](const std::optional<Trial>& trial) {
      return trial ? std::optional(Baseline{trial->config, trial->usage}) : std::nullopt;
    };
    return {.device = problem_.device,
            .sizes = problem_.sizes,
            .lengths = lengths_of(problem_),
            .config = config,
            .grid = launch.grid,
            .shared_bytes = launch.shared_bytes,
            .cluster = launch.cluster,
            .time_us = winner.timing().time_us,
            .spread_us = winner.timing().spread_us,
            .default_us = time_of(tuned_.today),
            .occupancy_api_us = time_of(tuned_.occupancy_api),
            .verdict = winner.is_default ? Verdict::tie : Verdict::faster,
            .default_doubted = default_is_doubted(problem_.spec, today(), evaluator_.trials()),
            .l2 = run_.l2,
            .measured = run_.measured,
            .fingerprint = run_.fingerprint,
            .code_hash = candidate.code_hash,
            .versions = run_.versions,
            .usage = *winner.trial.usage,
            .default_baseline = baseline_of(tuned_.today),
            .occupancy_api_baseline = baseline_of(tuned_.occupancy_api)};
  }

  // This goes last: the reference is replaced, and may crash at a size that it was not written for.
  bool holds_at_other_sizes(const Config& winner) {
    const std::optional<Problem> ragged = at_ragged_sizes(problem_);
    if (!ragged) return false;
    try {
      for (const Config& config : {winner, today()}) {
        const bool has_sizes_compiled_in =
            with_.compiler.variant_key(*ragged, config) != with_.compiler.variant_key(problem_, config);
        if (has_sizes_compiled_in || !meets_where(*ragged, config)) return false;
      }
      const Candidate ragged_default = candidate_of(*ragged, today(), evaluator_.code_for(today()));
      const Candidate reference = with_.reference.beside(*ragged, ragged_default);
      if (charged_to(with_.spent.gpu_s, [&] { return log_.prepare(reference); }).measurement.status != Status::ok)
        return false;
      const Trial trial = evaluator_.measure(*ragged, winner, Stage::ragged);
      log_.record({Stage::ragged, trial});
      return trial.ok();
    } catch (const Error& error) {
      if (error.cause() != Cause::bad_input) throw;
      return false;  // a rule of the spec does not take these sizes
    }
  }

  void conclude() {
    tuned_.trials = std::move(evaluator_).take_trials();
    std::ranges::for_each(warnings_from(with_.compiler.recipe(), today(), tuned_.trials), with_.listener.warn);
    if (!tuned_.best) {
      const FailureGroup commonest = group_failures(tuned_.trials).front();
      tuned_.failure = fmt::format("no config is correct; {} of {} are {}, such as {}: {}", commonest.count,
                                   tuned_.trials.size(), to_string(commonest.status),
                                   to_string(commonest.example->config), commonest.example->measurement.detail);
      if (gave_up_) tuned_.failure += ". The search stopped early; a budget makes it go on";
      return;
    }
    if (const Dim3& block = tuned_.best->config.block; block != today().block && has_expected_output(problem_.spec)) {
      with_.listener.note(fmt::format("block {} was verified on this input only", to_string(block)));
    }
    tuned_.winning_code = variant_of(with_.compiler.recipe(), problem_, tuned_.best->config);
    tuned_.winning_code.macros = macros_to_define(with_.compiler.recipe().source, tuned_.winning_code.macros);
    std::size_t bytes = 0;
    for (const Buffer& buffer : start_.candidate.arguments.buffers) bytes += buffer.bytes();
    if (run_.l2 == L2::cold && std::cmp_less_equal(bytes, problem_.device.l2_bytes)) {
      with_.listener.note(
          R"(the data fits in L2, which was emptied before each launch; if your program finds it there, set measure.l2 = "warm")");
    }
  }

  const Problem& problem_;
  Equipment& with_;
  Start start_;
  ConfigSpace configs_;
  std::optional<Config> occupancy_api_;
  Logbook log_;
  Evaluator& evaluator_ = log_.evaluator();
  const Run& run_ = log_.run();
  Tuned tuned_;
  bool gave_up_ = false;
  double drift_ = 0;  // in the final round
  std::vector<Finalist> finalists_;
  std::size_t planned_ = 0;
  Clock::time_point deadline_;
};

}  // namespace

Tuned tune_problem(const Problem& problem, Equipment& equipment, const Recording& hints, Clock::time_point deadline) {
  return ProblemRun(problem, equipment).tune(hints, deadline);
}

}  // namespace lt
