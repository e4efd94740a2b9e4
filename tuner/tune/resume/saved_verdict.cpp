#include "tuner/run/recall.hpp"

#include <algorithm>

#include "tuner/formats/parts.hpp"

namespace lt {

const Trial* recall(const Run& run, Stage stage, const Trial& like) {
  const auto found = std::ranges::find_if(run.entries.rbegin(), run.entries.rend(), [&](const Entry& entry) {
    const bool same_launch = !like.launch_hash.empty() && entry.trial.launch_hash == like.launch_hash;
    return entry.stage == stage && (same_launch || key_of(entry.trial.config) == key_of(like.config));
  });
  return found == run.entries.rend() ? nullptr : &found->trial;
}

const Trial* calmest_control(const Run& run) {
  const Trial* calmest = nullptr;
  for (const auto& [stage, trial] : run.entries) {
    if (stage == Stage::control && (calmest == nullptr || trial.time_us() < calmest->time_us())) calmest = &trial;
  }
  return calmest;
}

bool recall_verdict(const Run& run, std::vector<Finalist>& finalists, const Best& saved, const Spec& spec,
                    CountWhich metrics) {
  for (Finalist& finalist : finalists) {
    const Trial* timed = recall(run, Stage::final, finalist.trial);
    if (timed == nullptr || !timed->ok()) return false;
    finalist.trial.measurement = timed->measurement;
  }
  const auto is_saved = [&](const std::string& name) { return find(saved.metrics, name) != nullptr; };
  const bool were_refused = !run.counts.empty() && run.counts.front().metrics.empty();
  const bool has_counters = metrics == CountWhich::none ||
                            (metrics == CountWhich::winner &&
                             (were_refused || (!saved.metrics.empty() && std::ranges::all_of(spec.metrics, is_saved))));
  const Finalist* winner = judge(finalists);
  return has_counters && !saved.drift && !saved.default_doubted && !saved.refuted && saved.l2 == run.l2 &&
         saved.versions == run.versions && saved.measured == Measured::gpu && saved.fingerprint == run.fingerprint &&
         key_of(winner->trial.config) == key_of(saved.config) && rounded(winner->timing().time_us) == saved.time_us &&
         winner->is_default == (saved.verdict == Verdict::tie);
}

}  // namespace lt
