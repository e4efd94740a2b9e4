#include "tuner/program/capture/regions.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

namespace lt::plugin {
namespace {

void for_each_pointer(Snapshot& snapshot, const std::function<void(Pointer&)>& visit) {
  for (ArgumentBytes& value : snapshot.parameters) std::ranges::for_each(value.pointers, visit);
  for (Constant& constant : snapshot.constants) std::ranges::for_each(constant.value.pointers, visit);
}

Path last_file(const Snapshot& snapshot, const Path& captured, std::size_t index) {
  return (snapshot.regions[index].changed ? after_file : before_file)(captured, index);
}

void add_region(const Region& region, std::string_view before, std::string_view after, const Path& captured,
                Snapshot& snapshot) {
  replace_file(before_file(captured, snapshot.regions.size()), before, /*durable=*/false);
  if (region.changed) replace_file(after_file(captured, snapshot.regions.size()), after, /*durable=*/false);
  snapshot.regions.push_back(region);
}

bool can_move(const Region& region) { return region.bytes > 0 && !region.keeps_address && !region.texture; }

void join_regions(std::size_t low, std::size_t high, Snapshot& snapshot, const Path& captured) {
  const Region first = snapshot.regions[low];
  const Region second = snapshot.regions[high];
  const std::size_t both = snapshot.regions.size();
  add_region({first.address, first.bytes + second.bytes, first.is_managed, first.changed || second.changed},
             read_file(before_file(captured, low)) + read_file(before_file(captured, high)),
             read_file(last_file(snapshot, captured, low)) + read_file(last_file(snapshot, captured, high)), captured,
             snapshot);
  snapshot.regions[low] = snapshot.regions[high] = {};
  for_each_pointer(snapshot, [&](Pointer& pointer) {
    if (pointer.buffer == high) pointer.skip_bytes += first.bytes;
    if (pointer.buffer == high || pointer.buffer == low) pointer.buffer = both;
  });
}

// The places in one region that pointers aim at.
using Starts = std::set<std::size_t>;

// How far after its pointer the last changed byte lies, at most. Nothing if a byte before the first pointer changed.
std::optional<std::size_t> changed_bytes(std::string_view before, std::string_view after, const Starts& starts) {
  if (before.substr(0, *starts.begin()) != after.substr(0, *starts.begin())) return std::nullopt;
  std::size_t most = 0;
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    std::size_t end = std::next(start) == starts.end() ? before.size() : *std::next(start);
    while (end > *start && before[end - 1] == after[end - 1]) --end;
    most = std::max(most, end - *start);
  }
  return most;
}

// From the first byte of each to its end. They keep the alignment that cudaMalloc gives.
std::map<std::size_t, std::size_t> stretches_after(const Starts& starts, std::size_t bytes, std::size_t region_bytes) {
  constexpr std::size_t alignment = 256;
  std::map<std::size_t, std::size_t> stretches;
  for (const std::size_t start : starts) {
    const std::size_t first = std::min(start, region_bytes - 1) / alignment * alignment;
    const bool overlaps = !stretches.empty() && first < stretches.rbegin()->second;
    stretches[overlaps ? stretches.rbegin()->first : first] =
        std::min((start + bytes + alignment - 1) / alignment * alignment, region_bytes);
  }
  return stretches;
}

void trim_region(std::size_t index, const std::map<std::size_t, std::size_t>& stretches, Snapshot& snapshot,
                 const Path& captured) {
  const MappedFile before(before_file(captured, index));
  const MappedFile after(last_file(snapshot, captured, index));
  const Region whole = std::exchange(snapshot.regions[index], {});
  for (const auto& stretch : stretches) {
    const std::size_t first = stretch.first;
    const std::size_t bytes = stretch.second - first;
    const std::string_view old_data = before.bytes().substr(first, bytes);
    const std::string_view new_data = after.bytes().substr(first, bytes);
    // A pointer to its end belongs to the next stretch, unless the region ends there.
    const std::size_t places = bytes + (stretch.second == whole.bytes ? 1 : 0);
    for_each_pointer(snapshot, [&](Pointer& pointer) {
      if (pointer.buffer == index && pointer.skip_bytes - first < places)
        pointer = {pointer.offset, snapshot.regions.size(), pointer.skip_bytes - first};
    });
    add_region({whole.address + first, bytes, whole.is_managed, old_data != new_data}, old_data, new_data, captured,
               snapshot);
  }
}

}  // namespace

std::optional<Snapshot> with_pools_trimmed(Snapshot snapshot, const Path& exchange, std::size_t factor) {
  constexpr std::size_t least_saved_bytes = 1 << 20;
  const Path captured = snapshot_folder(exchange, snapshot.match);
  std::map<std::size_t, Starts> starts;
  for_each_pointer(snapshot, [&](const Pointer& pointer) { starts[pointer.buffer].insert(pointer.skip_bytes); });
  if (std::ranges::all_of(starts, [](const auto& each) { return *each.second.rbegin() == 0; })) return std::nullopt;

  std::size_t reach = 4096;
  for (const auto& [index, own] : starts) {
    if (!snapshot.regions[index].changed) continue;
    const std::optional<std::size_t> changed = changed_bytes(MappedFile(before_file(captured, index)).bytes(),
                                                             MappedFile(after_file(captured, index)).bytes(), own);
    if (!changed) return std::nullopt;
    reach = std::max(reach, *changed);
  }
  const std::size_t count = snapshot.regions.size();
  for (const auto& [index, own] : starts) {
    const Region region = snapshot.regions[index];
    if (!can_move(region)) continue;
    const std::map<std::size_t, std::size_t> stretches = stretches_after(own, factor * reach, region.bytes);
    std::size_t saved = region.bytes;
    for (const auto& [first, end] : stretches) saved -= end - first;
    if (saved >= std::max(least_saved_bytes, region.bytes / 4)) trim_region(index, stretches, snapshot, captured);
  }
  return snapshot.regions.size() > count ? std::optional(snapshot) : std::nullopt;
}

std::optional<Snapshot> with_neighbours_joined(Snapshot snapshot, const Path& exchange, std::uint64_t max_bytes) {
  const std::vector<Region>& regions = snapshot.regions;
  const std::size_t count = regions.size();
  std::uint64_t bytes = 0;
  for (const Region& region : regions) bytes += 2 * region.bytes;
  if (bytes > max_bytes) return std::nullopt;
  for (std::size_t low = snapshot.constants.size(); low < regions.size(); ++low) {
    for (std::size_t high = snapshot.constants.size(); high < regions.size() && can_move(regions[low]); ++high) {
      const bool touch = regions[low].address + regions[low].bytes == regions[high].address;
      if (touch && can_move(regions[high]) && regions[low].is_managed == regions[high].is_managed)
        join_regions(low, high, snapshot, snapshot_folder(exchange, snapshot.match));
    }
  }
  return regions.size() > count ? std::optional(snapshot) : std::nullopt;
}

}  // namespace lt::plugin
