#include "tuner/program/optimize/launch_groups.hpp"

#include <algorithm>
#include <map>

#include "tuner/plugin/messages/kernels.hpp"
#include "tuner/program/scan.hpp"

namespace lt::plugin {
namespace {

// Of a kernel's time. So it has at most five groups.
constexpr double least_share = 0.2;

using TimeByGrid = std::map<Dim3, double>;

double total_of(const auto& times) {
  double total = 0;
  for (const auto& [grid, time_us] : times) total += time_us;
  return total;
}

// Where the arguments never change, a later launch may only write what is there already. Where they do, the first is
// seldom typical.
std::uint64_t typical_of(std::vector<SampledLaunch> samples, const Dim3& grid) {
  std::erase_if(samples, [](const SampledLaunch& sample) { return sample.number == 0; });
  if (samples.empty()) return 1;
  const auto distance = [&](const SampledLaunch& each) {
    return std::abs(each.seen.launch.grid.volume() - grid.volume());
  };
  const std::int64_t least = distance(std::ranges::min(samples, {}, distance));
  std::erase_if(samples, [&](const SampledLaunch& sample) { return distance(sample) > least; });
  std::ranges::sort(samples, {}, &SampledLaunch::number);
  const bool repeats = std::ranges::all_of(
      samples, [&](const SampledLaunch& sample) { return sample.seen.parameters == samples.front().seen.parameters; });
  return samples[repeats ? 0 : samples.size() / 2].number;
}

class Grouper {
 public:
  Grouper(const KernelTotal& kernel, const KernelSamples& samples) : kernel_(kernel), samples_(samples) {}

  std::vector<LaunchGroup> groups() {
    std::map<Dim3, TimeByGrid> by_block;
    for (const LaunchShape& shape : kernel_.shapes)
      by_block[shape.block][shape.grid] += static_cast<double>(shape.time_ns) / 1e3;
    for (auto& [block, grids] : by_block) {
      const bool has_one_grid = grids.size() == 1;
      std::erase_if(grids, [&, &block = block](const auto& each) {
        if (each.second < least_us_) return false;
        add({.block = block, .grid = each.first}, each.first, each.second).is_whole_kernel = has_one_grid;
        return true;
      });
      add_ranges(block, grids);
    }
    // Where the time is spread over many blocks, the longest shape is still worth a try.
    if (const LaunchShape& shape = main_shape(kernel_); groups_.empty())
      add({.block = shape.block, .grid = shape.grid}, shape.grid, static_cast<double>(shape.time_ns) / 1e3);
    return std::move(groups_);
  }

 private:
  LaunchGroup& add(const LaunchRange& range, const Dim3& typical_grid, double time_us) {
    std::vector<SampledLaunch> samples = samples_.launches;
    std::erase_if(samples, [&](const SampledLaunch& sample) {
      return sample.seen.launch.block != range.block || !range.has_grid(sample.seen.launch.grid);
    });
    LaunchGroup& group =
        groups_.emplace_back(LaunchGroup{kernel_.symbol, range, false, time_us, typical_of(samples, typical_grid)});
    for (const SampledLaunch& sample : samples) group.samples.push_back(sample.seen);
    return group;
  }

  // Cuts the grids, by their number of blocks, into up to three ranges that take the same time.
  void add_ranges(const Dim3& block, const TimeByGrid& grids) {
    const double total_us = total_of(grids);
    const int count = std::min(3, static_cast<int>(total_us / std::max(least_us_, 1e-9)));
    std::vector<std::pair<Dim3, double>> sorted(grids.begin(), grids.end());
    std::ranges::stable_sort(sorted, {}, [](const auto& each) { return each.first.volume(); });
    const auto grid_at = [&](double share) {
      double sum_us = 0;
      const auto found =
          std::ranges::find_if(sorted, [&](const auto& each) { return (sum_us += each.second) >= share * total_us; });
      return (found != sorted.end() ? *found : sorted.back()).first;
    };
    std::int64_t least = 1;
    for (int index = 0; index < count; ++index) {
      const std::int64_t most = index + 1 < count ? grid_at((index + 1.0) / count).volume() : INT64_MAX;
      if (most < least) continue;
      add({.block = block, .least_blocks = least, .most_blocks = most}, grid_at((index + 0.5) / count),
          total_us / count);
      if (most < INT64_MAX) least = most + 1;
    }
  }

  const KernelTotal& kernel_;
  const KernelSamples& samples_;
  double least_us_ = least_share * static_cast<double>(kernel_.time_ns) / 1e3;
  std::vector<LaunchGroup> groups_;
};

KernelSamples samples_of(const std::vector<Report>& reports, const std::string& symbol) {
  KernelSamples all{symbol};
  for (const Report& report : reports) {
    const auto own = std::ranges::find(report.samples, symbol, &KernelSamples::symbol);
    if (own == report.samples.end()) continue;
    if (all.library.empty()) all.library = own->library;
    all.launches.insert(all.launches.end(), own->launches.begin(), own->launches.end());
  }
  return all;
}

// For a library that is linked statically. CUTLASS and CUB are part of whatever program compiles them.
bool has_a_librarys_name(const std::string& symbol) {
  constexpr std::array marks{"cublas", "cudnn", "cusparse", "cusolver", "nccl", "_xmma_", "nvjet_"};
  return std::ranges::any_of(marks,
                             [&](const char* mark) { return short_name(symbol).find(mark) != std::string::npos; });
}

std::string why_left_alone(const KernelSamples& samples) {
  if (!samples.library.empty()) return "it belongs to NVIDIA's " + samples.library;
  if (has_a_librarys_name(samples.symbol)) return "it belongs to one of NVIDIA's libraries";
  const auto is_special = [](const SampledLaunch& each) {
    return each.seen.launch.cooperative || each.seen.launch.cluster.value_or(Dim3()).volume() > 1;
  };
  return std::ranges::any_of(samples.launches, is_special) ? "its launch is cooperative or runs in clusters" : "";
}

bool holds_in(const Guard& guard, const SeenLaunch& sample) {
  return guard.argument < sample.parameters.size() &&
         guard.offset + guard.bytes <= sample.parameters[guard.argument].size() &&
         value_fits(guard, sample.parameters[guard.argument].data());
}

// A capture may have cut a pool into several buffers, which the running program cannot.
bool writes_where_it_reads(const std::vector<Guard>& guards, const Snapshot& captured) {
  std::map<GuardKind, std::set<std::size_t>> regions;
  for (const Guard& guard : guards) {
    for (const Pointer& pointer : captured.parameters.at(guard.argument).pointers) {
      if (pointer.offset == guard.offset) regions[guard.kind].insert(pointer.buffer);
    }
  }
  return std::ranges::any_of(regions[GuardKind::written],
                             [&](std::size_t region) { return regions[GuardKind::read_only].contains(region); });
}

}  // namespace

std::vector<SurveyedKernel> survey_kernels(const std::vector<Report>& reports, const std::optional<std::string>& name) {
  constexpr double share_to_take = 0.95;
  const std::vector<KernelTotal> kernels = kernels_of(reports);
  double all_ns = 0;
  for (const KernelTotal& kernel : kernels) all_ns += static_cast<double>(kernel.time_ns);
  std::vector<SurveyedKernel> survey;
  double taken_ns = 0;
  for (const KernelTotal& kernel : kernels) {
    const KernelSamples samples = samples_of(reports, kernel.symbol);
    std::string why = why_left_alone(samples);
    if (why.empty() && name && !is_called(kernel.symbol, *name)) why = "--kernel leaves it out";
    if (why.empty() && !name && taken_ns >= share_to_take * all_ns) why = "it is among the last 5% of the time";
    if (why.empty() &&
        std::ranges::any_of(survey, [&](const SurveyedKernel& each) { return each.outcome.symbol == kernel.symbol; }))
      why = fmt::format("it takes longer on another model of GPU; optimise with only the {} in CUDA_VISIBLE_DEVICES",
                        kernel.gpu.name);
    taken_ns += static_cast<double>(kernel.time_ns);
    const double time_us = static_cast<double>(kernel.time_ns) / 1e3;
    survey.push_back(
        {{kernel.symbol, kernel.gpu.name, static_cast<std::int64_t>(kernel.launches), time_us, time_us, false, why},
         why.empty() ? Grouper(kernel, samples).groups() : std::vector<LaunchGroup>()});
  }
  return survey;
}

void limit_to_group(Assumptions& assumptions, const LaunchGroup& group, const Snapshot& captured) {
  assumptions.has_fixed_grid = group.range.grid && std::ranges::all_of(group.samples, [&](const SeenLaunch& sample) {
                                 return sample.launch.shared_bytes == captured.launch.shared_bytes;
                               });
  const bool overlaps = writes_where_it_reads(assumptions.guards, captured);
  std::erase_if(assumptions.guards, [&](const Guard& guard) {
    if (guard.is_of_buffer()) return overlaps;
    return !std::ranges::all_of(group.samples, [&](const SeenLaunch& sample) { return holds_in(guard, sample); });
  });
}

}  // namespace lt::plugin
