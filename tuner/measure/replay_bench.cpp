#include "tuner/measure/bench.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

class ReplayBench : public Bench {
 public:
  ReplayBench(Journal journal, std::string file) : journal_(std::move(journal)), file_(std::move(file)) {
    if (journal_.empty()) refuse({file_}, "this journal holds no run to replay");
    if (journal_.back().measured == Measured::imported) {
      refuse(
          {file_},
          "an imported journal lacks its GPU's limits, so --replay cannot use it in place of a GPU; use --warm-start");
    }
    for (Run& run : journal_) keep_only_outcomes(run);
  }

  Gpu gpu() override { return {journal_.back().device, journal_.back().versions.driver, Measured::replay}; }

  Reference prepare(const Setup& setup) override {
    if (!setup.audit_check.empty() && !chosen_.empty() && same_sizes(chosen_.front()->sizes, setup.sizes)) return {};
    std::vector<const Run*> runs = runs_for(setup);
    Reference reference;
    if (std::ranges::count(runs, setup.fingerprint, &Run::fingerprint) == 0) {
      reference.warnings.push_back(file_ + " was recorded from other code, launch rules or arguments than the spec's");
    } else {
      std::erase_if(runs, [&](const Run* run) { return run->fingerprint != setup.fingerprint; });
    }
    turns_.clear();
    chosen_ = std::move(runs);
    return reference;
  }

  Measurement measure(const Candidate& candidate, const SamplingPolicy& policy) override {
    const std::string key = key_of(candidate.config);
    const Measurement* found = latest(&Outcomes::measurements, std::tuple(key, policy.stage, policy.audit_check));
    // A journal of format 1 has one check at other sizes, which has no name.
    if (found == nullptr && policy.stage == Stage::ragged)
      found = latest(&Outcomes::measurements, std::tuple(key, Stage::ragged, std::string()));
    // A config that was no finalist then still has its trial's samples.
    if (found == nullptr && policy.stage == Stage::final_energy)
      found = latest(&Outcomes::measurements, std::tuple(key, Stage::energy, std::string()));
    if (found == nullptr && policy.audit_check.empty() && !is_of_energy(policy.stage))
      found = latest(&Outcomes::measurements, std::tuple(key, Stage::trial, std::string()));
    if (found == nullptr) return {Status::skipped, "not recorded in " + Path(file_).filename().string()};
    Measurement measurement = *found;
    if ((policy.stage == Stage::final || policy.stage == Stage::final_energy) && measurement.status == Status::ok) {
      const std::size_t turn = turns_[{key, policy.stage}]++ % measurement.samples_us.size();
      measurement.samples_us = {measurement.samples_us[turn]};
      if (!measurement.power_w.empty()) measurement.power_w = {measurement.power_w[turn]};
    }
    return measurement;
  }

  std::optional<std::size_t> recorded_turns(const Config& config) const override {
    const Measurement* found = latest(&Outcomes::measurements, std::tuple(key_of(config), Stage::final, std::string()));
    return found != nullptr && found->status == Status::ok ? std::optional(found->samples_us.size()) : std::nullopt;
  }

  std::vector<Metrics> count(const std::vector<Candidate>& candidates,
                             const std::vector<std::string>& /*extra*/) override {
    std::vector<Metrics> all;
    for (const Candidate& candidate : candidates) {
      const Metrics* metrics = latest(&Outcomes::metrics, key_of(candidate.config));
      all.push_back(metrics != nullptr ? *metrics : Metrics());
    }
    return all;
  }

 private:
  struct Outcomes {
    std::map<std::tuple<std::string, Stage, std::string>, Measurement> measurements;  // by config, stage and check
    std::map<std::string, Metrics> metrics;
  };

  template <class Key, class Value>
  const Value* latest(std::map<Key, Value> Outcomes::* kind, const Key& key) const {
    for (auto run = chosen_.rbegin(); run != chosen_.rend(); ++run) {  // NOLINT(modernize-loop-convert): no <ranges>
      const std::map<Key, Value>& known = outcomes_.at(*run).*kind;
      if (const auto found = known.find(key); found != known.end()) return &found->second;
    }
    return nullptr;
  }

  std::vector<const Run*> runs_for(const Setup& setup) const {
    std::vector<const Run*> runs;
    std::set<std::string> recorded;
    for (const Run& run : journal_) {
      if (run.device.name != journal_.back().device.name) continue;
      if (same_sizes(run.sizes, setup.sizes) && run.l2 == setup.l2) runs.push_back(&run);
      recorded.insert(fmt::format("{} with {} L2", to_string(run.sizes), to_string(run.l2)));
    }
    if (runs.empty()) {
      refuse({file_}, "there is no run at {} with {} L2 to replay, only {}", to_string(setup.sizes),
             to_string(setup.l2), join(recorded, "; "));
    }
    return runs;
  }

  // Whole trials take three times the memory.
  void keep_only_outcomes(Run& run) {
    Outcomes& outcomes = outcomes_[&run];
    for (auto& [stage, trial] : std::exchange(run.entries, {})) {
      const Status status = trial.measurement.status;
      if (stage == Stage::drifted || stage == Stage::rejected)
        outcomes.measurements[{key_of(trial.config), Stage::trial, ""}] = trial.measurement;
      if (status == Status::skipped || status == Status::compile_failed) continue;
      outcomes.measurements[{key_of(trial.config),
                             stage == Stage::baseline || stage == Stage::rewrite ? Stage::trial : stage,
                             trial.audit ? trial.audit->name : ""}] = std::move(trial.measurement);
    }
    for (auto& [config, metrics] : std::exchange(run.counts, {})) outcomes.metrics[key_of(config)] = std::move(metrics);
  }

  Journal journal_;
  std::string file_;
  std::map<const Run*, Outcomes> outcomes_;
  std::vector<const Run*> chosen_;
  std::map<std::pair<std::string, Stage>, std::size_t> turns_;  // of the final round
};

}  // namespace

std::unique_ptr<Bench> make_replay_bench(Journal journal, std::string file) {
  return std::make_unique<ReplayBench>(std::move(journal), std::move(file));
}

}  // namespace lt
