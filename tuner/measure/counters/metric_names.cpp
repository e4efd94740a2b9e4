#include "tuner/measure/counters/counters.hpp"

#include <algorithm>
#include <set>

#include "drivers/cuda/cupti_profiler.hpp"
#include "drivers/system/text.hpp"
#include "tuner/model/device/device.hpp"

namespace lt {
namespace {

std::set<std::string_view> triples_in(std::string_view text) {
  std::set<std::string_view> triples;
  for (std::size_t start = 0; start + 3 <= text.size(); ++start) triples.insert(text.substr(start, 3));
  return triples;
}

// From 0 to 1. These names are long, and people leave out or swap whole words, which a count of edits punishes.
double likeness(std::string_view a, std::string_view b) {
  const std::set<std::string_view> ours = triples_in(a);
  const std::set<std::string_view> theirs = triples_in(b);
  const auto shared = std::ranges::count_if(ours, [&](std::string_view triple) { return theirs.contains(triple); });
  return 2.0 * static_cast<double>(shared) / static_cast<double>(ours.size() + theirs.size());
}

std::vector<std::string> nearest(std::string_view word, const std::vector<std::string>& known, double least_likeness) {
  constexpr std::size_t most = 3;
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const std::string& other : known) ranked.emplace(likeness(word, other), other);
  std::vector<std::string> names;
  for (const auto& [score, name] : ranked) {
    if (score >= least_likeness && names.size() < most) names.push_back(name);
  }
  return names;
}

std::vector<std::string> near_matches(const std::string& name, const cuda::MetricCatalog& catalog) {
  const std::string base = name.substr(0, name.find('.'));
  const std::string suffix = name == base ? ".sum.pct" : name.substr(base.size());
  std::vector<std::string> matches = nearest(suffix, catalog.suffixes_of(base), 0);
  for (std::string& match : matches) match.insert(0, base);
  if (!matches.empty()) return matches;

  matches = nearest(base, catalog.bases(), 0.4);
  for (std::string& match : matches) match += nearest(suffix, catalog.suffixes_of(match), 0).at(0);
  return matches;
}

}  // namespace

std::optional<std::string> check_metrics(const Spec& spec, int arch) {
  if (spec.metrics.empty()) return std::nullopt;
  std::optional<cuda::MetricCatalog> catalog;
  try {
    catalog.emplace(arch);
  } catch (const Error& error) {
    return fmt::format("measure.metrics was not checked: {}", error.what());
  }
  for (const std::string& name : spec.metrics) {
    if (catalog->has(name)) continue;
    const std::string matches = join(near_matches(name, *catalog), "' or '");
    refuse({spec.path}, "measure.metrics: {} has no metric '{}'; {}", arch_name(arch), name,
           matches.empty() ? "`ncu --query-metrics` lists those that it has" : "did you mean '" + matches + "'?");
  }
  return std::nullopt;
}

}  // namespace lt
