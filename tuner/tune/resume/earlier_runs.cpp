#include "tuner/tune/resume/earlier_runs.hpp"

#include <algorithm>
#include <ranges>

#include "tuner/tune/drift_monitor.hpp"

namespace lt {
namespace {

bool is_finished(const Run& run) { return std::ranges::count(run.entries, Stage::final, &Entry::stage) > 0; }

std::span<const Run> since_fresh(const Journal& journal, const Run& run) {
  const auto fresh = std::ranges::find_if(
      journal.rbegin(), journal.rend(), [&](const Run& old) { return old.is_fresh && has_same_conditions(old, run); });
  return {fresh == journal.rend() ? journal.begin() : std::prev(fresh.base()), journal.end()};
}

}  // namespace

const Trial* fastest_control(const Run& run) {
  const Trial* fastest = nullptr;
  for (const auto& [stage, trial] : run.entries) {
    if (stage == Stage::control && (fastest == nullptr || trial.time_us() < fastest->time_us())) fastest = &trial;
  }
  return fastest;
}

std::span<const Run> runs_to_resume(const Journal& journal, const Run& run) {
  const Trial* latest = nullptr;
  const auto is_too_old = [&](const Run& old) {
    if (!has_same_setup(old, run)) return false;
    if (run.measured == Measured::replay) return is_finished(old);
    const Trial* control = fastest_control(old);
    if (latest == nullptr) latest = control;
    return control != nullptr && relative_difference(*control, *latest) > 0;
  };
  const std::span<const Run> runs = since_fresh(journal, run);
  return {std::ranges::find_if(runs.rbegin(), runs.rend(), is_too_old).base(), runs.end()};
}

const Run* run_before_change(const Journal& journal, const Run& run, const std::string& default_launch_hash) {
  if (run.measured != Measured::gpu) return nullptr;
  const Run* chosen = nullptr;
  std::size_t entries_with_default = 0;
  for (const Run& old : since_fresh(journal, run) | std::views::reverse) {
    if (has_same_setup(old, run) && is_finished(old)) break;
    if (has_same_setup(old, run) || !has_same_conditions(old, run)) continue;
    if (chosen == nullptr && std::ranges::any_of(old.entries, &Trial::ok, &Entry::trial)) chosen = &old;
    const auto is_default = [&](const Trial& trial) { return trial.ok() && trial.launch_hash == default_launch_hash; };
    if (old.entries.size() <= 2 * entries_with_default || std::ranges::none_of(old.entries, is_default, &Entry::trial))
      continue;
    chosen = &old;
    entries_with_default = old.entries.size();
  }
  return chosen;
}

}  // namespace lt
