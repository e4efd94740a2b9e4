#include "tuner/measure/replay_bench.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "drivers/files.hpp"
#include "tuner/model/text.hpp"

namespace lt {
namespace {

class ReplayBench : public Bench {
 public:
  ReplayBench(Journal journal, std::string file) : journal_(std::move(journal)), file_(std::move(file)) {
    if (journal_.empty()) refuse({file_}, "this journal holds no run to replay");
    if (journal_.back().measured == Measured::imported) {
      refuse({file_}, "an imported journal lacks its GPU's limits, so it cannot stand in for one; use --warm-start");
    }
  }

  Gpu gpu() override { return {journal_.back().device, journal_.back().versions.driver, Measured::replay}; }

  Reference prepare(const Setup& setup) override {
    std::vector<const Run*> runs = runs_for(setup);
    Reference reference;
    if (std::ranges::count(runs, setup.fingerprint, &Run::fingerprint) == 0) {
      reference.warnings.push_back(file_ + " was recorded from other code, launch rules or arguments than the spec's");
    } else {
      std::erase_if(runs, [&](const Run* run) { return run->fingerprint != setup.fingerprint; });
    }
    records_.clear();
    for (const Run* run : runs) remember(*run);
    return reference;
  }

  Measurement measure(const Candidate& candidate, const Effort& effort) override {
    Record& record = records_[key_of(candidate.config)];
    // A config that was no finalist then still has its trial's samples.
    const bool as_trial = effort.stage != Stage::ragged && !record.stages.contains(effort.stage);
    const auto found = record.stages.find(as_trial ? Stage::trial : effort.stage);
    if (found == record.stages.end()) return {Status::skipped, "not recorded in " + Path(file_).filename().string()};
    Measurement measurement = found->second;
    if (effort.stage == Stage::final && measurement.status == Status::ok) {
      measurement.samples_us = {measurement.samples_us[record.turns++ % measurement.samples_us.size()]};
    }
    return measurement;
  }

  Metrics count(const Candidate& candidate, const std::vector<std::string>& /*extra*/) override {
    return records_[key_of(candidate.config)].metrics;
  }

 private:
  struct Record {
    std::map<Stage, Measurement> stages;
    Metrics metrics;
    std::size_t turns = 0;
  };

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

  void remember(const Run& run) {
    for (const auto& [stage, trial] : run.entries) {
      const Status status = trial.measurement.status;
      if (status == Status::skipped || status == Status::compile_failed) continue;
      records_[key_of(trial.config)].stages[stage == Stage::baseline ? Stage::trial : stage] = trial.measurement;
    }
    for (const auto& [config, metrics] : run.counts) records_[key_of(config)].metrics = metrics;
  }

  Journal journal_;
  std::string file_;
  std::map<std::string, Record> records_;
};

}  // namespace

std::unique_ptr<Bench> make_replay_bench(Journal journal, std::string file) {
  return std::make_unique<ReplayBench>(std::move(journal), std::move(file));
}

}  // namespace lt
