#include "tuner/tune/hints.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/formats/journal_file.hpp"
#include "tuner/formats/json_file.hpp"
#include "tuner/formats/recording_csv.hpp"
#include "tuner/formats/result_file.hpp"

namespace lt {
namespace {

RecordedConfig recorded(const Config& config, std::optional<double> time_us) {
  RecordedConfig row{config.parameters, time_us};
  for (const std::string& knob : knob_names()) row.parameters.push_back({knob, knob_of(config, knob)});
  if (config.block != unknown_block) row.parameters.push_back({"block", to_value(config.block)});
  return row;
}

double distance(const Bindings& a, const Bindings& b) {
  double total = 0;
  for (const auto& [name, value] : a) {
    const Value* other = find(b, name);
    const auto* p = value.get_if<std::int64_t>();
    const auto* q = other != nullptr ? other->get_if<std::int64_t>() : nullptr;
    const bool by_ratio = p != nullptr && q != nullptr && *p > 0 && *q > 0;
    total += by_ratio ? std::abs(std::log2(static_cast<double>(*p) / static_cast<double>(*q)))
             : other != nullptr && *other == value ? 0
                                                   : 1;
  }
  return total;
}

Recording from_result(Result result, const Bindings& sizes) {
  std::ranges::stable_sort(result.best, {}, [&](const Best& best) { return distance(sizes, best.sizes); });
  // Times at different sizes do not compare, so nearness stands in for speed.
  std::vector<RecordedConfig> rows;
  rows.reserve(result.best.size());
  for (const Best& best : result.best) rows.push_back(recorded(best.config, static_cast<double>(rows.size() + 1)));
  return make_recording(rows);
}

Recording from_journal(const Journal& journal, const Bindings& sizes, const Path& path) {
  if (journal.empty()) refuse({path}, "this journal holds no run");
  const Run& nearest = *std::ranges::min_element(journal.rbegin(), journal.rend(), {},
                                                 [&](const Run& run) { return distance(sizes, run.sizes); });
  std::deque<Trial> trials;
  for (const Run& run : journal) {
    if (run.device.name != nearest.device.name || run.sizes != nearest.sizes ||
        run.fingerprint != nearest.fingerprint || run.l2 != nearest.l2)
      continue;
    for (const auto& [stage, trial] : run.entries) {
      if (stage == Stage::trial) trials.push_back(trial);
    }
  }
  return recording_of(trials);
}

Recording at_nearest_sizes(Recording recording, const Bindings& sizes) {
  if (sizes.empty() || !may_cover_several_problems(recording)) return recording;
  const auto problem_of = [&](const Outcome& row) {
    Bindings problem;
    for (std::size_t column = 0; column < row.point.size(); ++column) {
      const auto& [name, values] = recording.dimensions[column];
      if (column == 0 || find(sizes, name) != nullptr) problem.push_back({name, values[row.point[column]]});
    }
    return problem;
  };
  const auto distance_of = [&](const Outcome& row) { return distance(sizes, problem_of(row)); };
  const Bindings nearest =
      problem_of(*std::ranges::min_element(recording.rows.rbegin(), recording.rows.rend(), {}, distance_of));
  std::erase_if(recording.rows, [&](const Outcome& row) { return problem_of(row) != nearest; });
  return recording;
}

}  // namespace

Recording recording_of(const std::deque<Trial>& trials) {
  std::vector<RecordedConfig> rows;
  rows.reserve(trials.size());
  for (const Trial& trial : trials)
    rows.push_back(recorded(trial.config, trial.ok() ? std::optional(trial.time_us()) : std::nullopt));
  return make_recording(rows);
}

Recording read_recording(const Path& path, const Bindings& sizes) {
  const MappedFile file(path);
  if (path.extension() == ".toml") return from_result(parse_result(file.bytes(), path), sizes);
  if (path.extension() == ".jsonl" || (!has_recording_extension(path) && looks_like_json(file.bytes())))
    return from_journal(parse_journal(file.bytes(), path), sizes, path);
  return at_nearest_sizes(parse_recording_csv(file.bytes(), path), sizes);
}

}  // namespace lt
