#include "tuner/tune/range/tune_range.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "tuner/tune/diagnostics.hpp"
#include "tuner/tune/range/leaf_auditor.hpp"
#include "tuner/tune/range/range_samples.hpp"
#include "tuner/tune/range/size_choice.hpp"

namespace lt {
namespace {

class RangeTuner {
 public:
  RangeTuner(const Problem& middle, TuneContext& context, Clock::time_point deadline)
      : problems_(middle, context.options.sizes),
        context_(context),
        deadline_(deadline),
        max_loss_(middle.spec.goal.max_loss.value_or(middle.spec.goal.max_configs ? 0 : 5) / 100),
        max_configs_(static_cast<std::size_t>(middle.spec.goal.max_configs.value_or(8))),
        // Comparing the contenders at every size takes the other half.
        samples_(problems_, context, deadline - (deadline - Clock::now()) / 2) {}

  void run(TuneReport& report) {
    sample_range();
    if (!refine_tree() || !improve_configs()) return report_failure(report);
    sample_unseen();
    // A tree that does badly learns from those sizes, once. Its figures then come from others.
    if (const std::optional<Loss> loss = tree_loss();
        max_loss_ > 0 && has_time() && (!loss || loss->worst > 100 * max_loss_)) {
      std::ranges::move(std::exchange(unseen_, {}), std::back_inserter(tuned_));
      if (!refine_tree() || !improve_configs()) return report_failure(report);
      sample_unseen();
    }
    while (!audit_leaves()) {
      if (!fit()) return report_failure(report);
    }
    save(report);
  }

 private:
  const SizeRanges& ranges() const { return problems_.ranges(); }
  bool has_time() const { return Clock::now() < deadline_; }
  const Config& config_of(const Leaf& leaf) const { return samples_.contenders()[leaf.config]; }

  void add(const SizePoint& point, SearchEffort effort) {
    if (SizeSample* sample = samples_.add(point, effort))
      (effort == SearchEffort::unseen ? unseen_ : tuned_).push_back(sample);
  }

  void sample_range() {
    context_.listener.started(problems_.middle(), context_.bench.gpu().measured);
    problems_.require_one_code(context_.compiler.kernel_source());
    const std::vector<SizePoint> corners = corners_of(ranges());
    for (const SizePoint& corner : corners) problems_.has_default(corner);  // refuses before the long search
    add(spread_point(ranges(), next_point_++), SearchEffort::full);
    std::ranges::for_each(tuned_.front()->space().default_code.notes, context_.listener.note);
    for (const SizePoint& corner : {corners.front(), corners.back()}) add(corner, SearchEffort::corner);
    for (const SizePoint& corner : corners) add(corner, SearchEffort::brief);
    while (next_point_ <= spread_count(ranges()) && has_time())
      add(spread_point(ranges(), next_point_++), SearchEffort::neighbours);
  }

  // False where no config is correct at every size.
  bool fit(bool predicts_gaps = true) {
    table_ = samples_.losses_at(tuned_, max_loss_);
    const auto has_no_config = [](const SizeLosses& row) {
      return std::ranges::all_of(row.losses, [](double loss) { return std::isinf(loss); });
    };
    if (std::ranges::any_of(table_, has_no_config)) return false;
    fit_leaves(predicts_gaps);
    return true;
  }

  void fit_leaves(bool predicts_gaps) {
    const std::vector<Config>& contenders = samples_.contenders();
    const auto standard = std::ranges::find(contenders, tuned_.front()->space().default_config());
    const auto preferred =
        standard != contenders.end() ? std::optional<std::size_t>(standard - contenders.begin()) : std::nullopt;
    leaves_ = charged_to(context_.spent.search_s, [&] {
      return fit_decision_tree(ranges(), table_, max_loss_, max_configs_, preferred, predicts_gaps);
    });
  }

  const Leaf& leaf_at(const SizePoint& point) const {
    return *std::ranges::find_if(leaves_, [&](const Leaf& leaf) { return leaf.holds(point); });
  }

  // Whether the tree loses too much at a size that it has not met, where another of its own configs would do better.
  bool misjudges(SizeSample& sample, double limit) {
    samples_.compare_at(sample);
    const double loss = sample.loss_of(config_of(leaf_at(sample.point())));
    return loss > limit && std::ranges::any_of(leaves_, [&](const Leaf& leaf) {
             return sample.loss_of(config_of(leaf)) < loss - limit / 2;
           });
  }

  // Adds sizes where the winner changes. Where whole waves of blocks make it change back and forth, sizes all over the
  // range are needed too, so it adds those for as long as they surprise the tree.
  bool refine_tree() {
    constexpr std::size_t batch = 8;
    const double limit = std::max(max_loss_, 0.03);
    const std::size_t most_sizes = tuned_.size() + std::clamp<std::size_t>(samples_.full_search_points() / 3, 24, 96);
    for (bool is_surprised = true;;) {
      if (!fit(/*predicts_gaps=*/false)) return false;
      const std::size_t before = tuned_.size();
      if (before >= most_sizes || !has_time()) break;
      std::vector<SizePoint> points = points_at_boundaries(ranges(), table_, leaves_, limit);
      points.resize(std::min(points.size(), batch));
      for (std::size_t count = 0; count < batch && is_surprised; ++count)
        add(spread_point(ranges(), next_point_++), SearchEffort::few);
      is_surprised = std::ranges::any_of(std::span(tuned_).subspan(before),
                                         [&](SizeSample* sample) { return misjudges(*sample, limit); });
      for (const SizePoint& point : points) add(point, SearchEffort::few);
      if (tuned_.size() == before) break;
    }
    fit_leaves(/*predicts_gaps=*/true);
    return true;
  }

  // The tuned size at which the tree loses most, and that loss.
  std::pair<std::size_t, double> worst_row() const {
    std::pair<std::size_t, double> worst{0, 0};
    for (std::size_t row = 0; row < table_.size(); ++row) {
      const double loss = table_[row].losses[leaf_at(table_[row].point).config];
      if (loss > worst.second && !std::isinf(loss)) worst = {row, loss};
    }
    return worst;
  }

  // Only a few sizes were searched, so a chosen config may have a neighbour that is better in its own part of the
  // range. False as for `fit`.
  bool improve_configs() {
    constexpr int most_rounds = 3;
    for (int round = 0; round < most_rounds && max_loss_ > 0 && has_time(); ++round) {
      const auto [row, loss] = worst_row();
      if (loss <= max_loss_) break;
      const bool has_improved = samples_.improve_on(Config(config_of(leaf_at(table_[row].point))), *tuned_[row]);
      if (!fit()) return false;
      if (!has_improved) break;
    }
    return true;
  }

  // A short range may have few sizes left, or none.
  void sample_unseen() {
    const std::size_t wanted = has_time() ? 6 + 2 * ranges().size() : 3;
    for (const std::size_t last = next_point_ + 8 * wanted; unseen_.size() < wanted && next_point_ < last;)
      add(spread_point(ranges(), next_point_++), SearchEffort::unseen);
    for (SizeSample* sample : unseen_) samples_.compare_at(*sample);
  }

  std::optional<Loss> loss_over_unseen(const std::function<const Config&(const SizeSample&)>& choose) {
    Loss loss;
    for (SizeSample* sample : unseen_) {
      const Config& chosen = choose(*sample);
      // Where the spec rules a config out, a header falls back on the default.
      const double percent =
          100 * sample->loss_of(sample->space().allows(chosen) ? chosen : sample->space().default_config());
      loss = {std::max(loss.worst, percent), loss.mean + percent / static_cast<double>(unseen_.size())};
    }
    return unseen_.empty() || std::isinf(loss.worst) ? std::nullopt : std::optional(loss);
  }

  std::optional<Loss> tree_loss() {
    return loss_over_unseen(
        [&](const SizeSample& sample) -> const Config& { return config_of(leaf_at(sample.point())); });
  }

  // The size nearest to the middle of a leaf at which its config runs. Null if there is none.
  SizeSample* typical_sample(const Leaf& leaf) const {
    const auto unfitness = [&](std::size_t row) {
      return std::pair(std::isinf(table_[row].losses[leaf.config]),
                       distance_between(table_[row].point, spread_point(leaf.box, 0)));
    };
    const std::size_t row = std::ranges::min(leaf.rows, {}, unfitness);
    return unfitness(row).first ? nullptr : tuned_[row];
  }

  // False where a leaf's config has turned out wrong.
  bool audit_leaves() {
    for (SizeSample* sample : unseen_) samples_.compare_at(*sample);  // the contenders may have changed
    if (std::ranges::any_of(leaves_, [&](const Leaf& leaf) { return samples_.has_fault(config_of(leaf)); }))
      return false;
    LeafAuditor auditor(problems_);
    for (const Leaf& leaf : leaves_) {
      if (SizeSample* sample = typical_sample(leaf);
          sample != nullptr && !auditor.passes(leaf.box, config_of(leaf), *sample))
        return false;
    }
    for (const Leaf& leaf : leaves_) {
      if (SizeSample* sample = typical_sample(leaf))
        decisions_.emplace_back(sample, sample->decide_for(config_of(leaf), auditor.clearance_of(config_of(leaf))))
            .second.best->serves = leaf.box;
    }
    return true;
  }

  RangeOutcome outcome() {
    const auto worst_loss = [&](std::size_t config) {
      return std::ranges::max(table_, {}, [&](const SizeLosses& row) { return row.losses[config]; }).losses[config];
    };
    std::vector<std::size_t> configs(samples_.contenders().size());
    std::iota(configs.begin(), configs.end(), 0);
    const Config& single = samples_.contenders()[std::ranges::min(configs, {}, worst_loss)];
    return {.gpu = problems_.middle().device.name,
            .ranges = ranges(),
            .other_sizes = problems_.fixed_sizes(),
            .tuned_sizes = static_cast<int>(tuned_.size()),
            .unseen_sizes = static_cast<int>(unseen_.size()),
            .loss = tree_loss(),
            .default_loss = loss_over_unseen(
                [](const SizeSample& sample) -> const Config& { return sample.space().default_config(); }),
            .single_loss = loss_over_unseen([&](const SizeSample&) -> const Config& { return single; }),
            .single_config = single};
  }

  // A header serves a leaf at other values of a size that is no range only where the audit could vary that size alone.
  void require_free_followers(const Best& leaf) const {
    for (const Rule& follower : problems_.followers()) {
      if (leaf.may_vary(follower.name) || leaf.config == leaf.default_baseline->config) continue;
      refuse(follower.expression.location(),
             "the kernel needs '{0}' to keep to this rule, which a header would not check; remove the size '{0}', and "
             "write its expression where it is used",
             follower.name);
    }
  }

  void note_faults() {
    std::set<Status> statuses;
    for (SizeSample& sample : samples_.all()) {
      for (const Trial& trial : sample.recorder().evaluator().trials()) {
        if (!sample.has_fault(trial.config) || !statuses.insert(trial.measurement.status).second) continue;
        context_.listener.note(fmt::format(
            "configs with the status '{}' at some size are left out of the whole range, such as {} at {}: {}",
            to_string(trial.measurement.status), to_string(trial.config), to_string(sample.space().problem.sizes),
            trial.measurement.detail));
      }
    }
  }

  void warn_of_shortfalls(const RangeOutcome& range) {
    const double worst = std::max(range.loss.value_or(Loss()).worst, 100 * worst_row().second);
    if (max_loss_ > 0 && worst > 100 * max_loss_) {
      context_.listener.warn(
          fmt::format("the chosen configs lose up to {:.1f}% at the sizes that were measured, which is more than the "
                      "{:g}% that was asked for",
                      worst, 100 * max_loss_));
    }
    const ProblemSpace& middle = tuned_.front()->space();
    std::ranges::for_each(diagnostics_of(middle.problem, context_.compiler.kernel_source(), middle.default_config(),
                                         tuned_.front()->recorder().evaluator().trials()),
                          context_.listener.warn);
  }

  void save(TuneReport& report) {
    for (const auto& [sample, decision] : decisions_) require_free_followers(*decision.best);
    const RangeOutcome range = outcome();
    std::vector<Best> leaves;
    for (auto& [sample, decision] : decisions_) {
      if (std::ranges::count(leaves, decision.best->config, &Best::config) == 0)
        count_finalists(sample->space().problem, decision.round.finalists, sample->recorder(), context_,
                        *decision.best);
      leaves.push_back(*decision.best);
    }
    const bool is_saved = context_.store.save(range, leaves);
    for (const auto& [sample, decision] : decisions_)
      report.problems.emplace_back(sample->outcome(decision)).saved = is_saved;
    const bool is_contended = std::ranges::any_of(leaves, &Best::contended);
    for (SizeSample& sample : samples_.all()) {
      if (is_contended) sample.recorder().invalidate_timings();
      if (std::ranges::count(decisions_, &sample, [](const auto& each) { return each.first; }) == 0)
        report.sampled.push_back(sample.outcome({}));
    }
    report.ranges.push_back(range);
    note_faults();
    warn_of_shortfalls(range);
  }

  void report_failure(TuneReport& report) {
    for (SizeSample& sample : samples_.all()) refute_saved_leaves(sample.recorder(), context_);
    const auto failures = [](SizeSample& sample) {
      const Evaluator& evaluator = sample.recorder().evaluator();
      return std::pair(evaluator.best() == nullptr, evaluator.failed());
    };
    TunedProblem& worst =
        report.problems.emplace_back(std::ranges::max_element(samples_.all(), {}, failures)->outcome({}));
    const Trial& example = *group_failures(worst.trials).front().example;
    worst.failure = fmt::format("no config is correct at every size of the range; at {}, {} is {}: {}",
                                to_string(worst.problem.sizes), to_string(example.config),
                                to_string(example.measurement.status), example.measurement.detail);
  }

  RangeProblems problems_;
  TuneContext& context_;
  Clock::time_point deadline_;
  double max_loss_;
  std::size_t max_configs_;
  RangeSamples samples_;
  std::size_t next_point_ = 0;
  RangeSamples::Samples tuned_;  // one for each row of the table
  RangeSamples::Samples unseen_;
  std::vector<SizeLosses> table_;
  std::vector<Leaf> leaves_;
  std::vector<std::pair<SizeSample*, Decision>> decisions_;
};

}  // namespace

void tune_range(const Problem& middle, TuneContext& context, Clock::time_point deadline, TuneReport& report) {
  try {
    RangeTuner(middle, context, deadline).run(report);
    std::ranges::for_each(context.bench.take_warnings(), context.listener.warn);
  } catch (const ReferenceFailed& failure) {
    report.problems.push_back({.problem = middle, .failure = failure.what()});
  } catch (const BenchLost& lost) {
    fail(lost.cause(), "{}. The finished trials are kept, and the same command resumes.", lost.what());
  }
}

}  // namespace lt
