#include "tuner/program/capture.hpp"

#include <algorithm>
#include <set>
#include <variant>

#include "drivers/system/text.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/plugin/messages/kernels.hpp"
#include "tuner/program/capture_spec.hpp"
#include "tuner/program/scan.hpp"
#include "tuner/tune/tune.hpp"
#include "tuner/workers/gpu_slots.hpp"

namespace lt::plugin {
namespace {

std::string listing(const std::vector<std::string>& symbols, bool with_symbols) {
  constexpr std::size_t most_listed = 40;
  const auto listed = std::span(symbols).first(std::min(symbols.size(), most_listed));
  const std::string lines = join(listed, "", [&](const std::string& symbol) {
    const std::string name = demangle(symbol);
    return "\n  " + name + (with_symbols && name != symbol ? "\n    " + symbol : "");
  });
  return lines + (listed.size() < symbols.size() ? "\n  and more, which `launchtune scan` lists" : "");
}

// The longest first. A process that was killed may have reported its snapshot, but not yet that the kernel ran.
std::vector<std::string> symbols_of(const std::vector<Report>& reports) {
  std::vector<std::string> symbols;
  std::set<std::string> seen;
  for (const KernelTotal& kernel : kernels_of(reports)) {
    if (seen.insert(kernel.symbol).second) symbols.push_back(kernel.symbol);
  }
  for (const Report& report : reports) {
    if (report.snapshot && seen.insert(report.snapshot->symbol).second) symbols.push_back(report.snapshot->symbol);
  }
  return symbols;
}

[[noreturn]] void refuse_name(const std::vector<std::string>& symbols, const std::string& name) {
  if (symbols.empty()) fail(Cause::failed, "no launch of any kernel was seen, so nothing was captured");
  refuse({"--kernel"}, "the program launches no kernel called '{}'; it launches:{}", name, listing(symbols, false));
}

[[noreturn]] void refuse_number(const std::vector<Report>& reports, const CaptureRequest& wanted, NameMatch match) {
  std::uint64_t direct = 0;
  for (const Report& report : reports) {
    if (report.match == match) direct = std::max(direct, report.wanted_launches);
  }
  std::uint64_t in_graphs = 0;
  for (const KernelTotal& kernel : kernels_of(reports)) {
    if (name_match(kernel.symbol, wanted.kernel) == match) in_graphs += kernel.graph_launches;
  }
  if (direct >= wanted.launch) fail(Cause::failed, "the program ended during that launch of '{}'", wanted.kernel);
  if (const auto taken = std::ranges::find(reports, NameMatch::name, &Report::match);
      direct == 0 && match == NameMatch::symbol && taken != reports.end() && taken->snapshot) {
    refuse({"--kernel"},
           "'{}' is one kernel's symbol, but a namesake ran first; to capture that one, give its symbol, {}",
           wanted.kernel, taken->snapshot->symbol);
  }
  if (direct == 0) {
    fail(Cause::failed, "'{}' runs only {}, and such a launch cannot be captured; run the program with direct launches",
         wanted.kernel, in_graphs > 0 ? "inside a graph" : "from other kernels or through an obsolete call");
  }
  refuse({"--launch"}, "there is no launch {} of '{}': the most in one process is {}{}", wanted.launch, wanted.kernel,
         direct, in_graphs > 0 ? ", not counting launches inside a graph, which cannot be captured" : "");
}

Snapshot snapshot_of(const std::vector<Report>& reports, const CaptureRequest& wanted) {
  const std::vector<std::string> symbols = symbols_of(reports);
  NameMatch match = NameMatch::words;
  for (const std::string& symbol : symbols) match = std::max(match, name_match(symbol, wanted.kernel));
  for (const Report& report : reports) match = std::max(match, report.match);
  std::vector<std::string> matches = symbols;
  std::erase_if(matches, [&](const std::string& symbol) { return name_match(symbol, wanted.kernel) != match; });
  if (matches.size() > 1) {
    refuse({"--kernel"}, "'{}' fits {} kernels; give more of the name, or the symbol below it:{}", wanted.kernel,
           matches.size(), listing(matches, true));
  }
  for (const Report& report : reports) {
    if (report.match != match) continue;
    if (!report.refusal.empty()) {
      fail(Cause::failed, "cannot capture launch {} of '{}': {}", wanted.launch, wanted.kernel, report.refusal);
    }
    if (!report.snapshot) continue;
    // The driver cannot be asked for a cache preference, but the launch's record has it.
    Snapshot snapshot = *report.snapshot;
    const auto total = std::ranges::find(report.kernels, snapshot.symbol, &KernelTotal::symbol);
    for (const LaunchShape& shape : total != report.kernels.end() ? total->shapes : std::vector<LaunchShape>()) {
      const bool is_its = shape.grid == snapshot.launch.grid && shape.block == snapshot.launch.block;
      if (!snapshot.launch.carveout && (is_its || total->shapes.size() == 1)) snapshot.launch.carveout = shape.carveout;
    }
    return snapshot;
  }
  if (matches.empty()) refuse_name(symbols, wanted.kernel);
  refuse_number(reports, wanted, match);
}

// Two allocations that touch, as one. Its files are new, so the snapshot that it comes from stays whole.
void join_regions(std::size_t low, std::size_t high, Snapshot& snapshot, const Path& exchange) {
  const Path captured = snapshot_folder(exchange, snapshot.match);
  const Region first = snapshot.regions[low];
  const Region second = snapshot.regions[high];
  const std::size_t both = snapshot.regions.size();
  const auto data_after = [&](std::size_t index) {
    return read_file((snapshot.regions[index].changed ? after_file : before_file)(captured, index));
  };
  replace_file(before_file(captured, both),
               read_file(before_file(captured, low)) + read_file(before_file(captured, high)), /*durable=*/false);
  replace_file(after_file(captured, both), data_after(low) + data_after(high), /*durable=*/false);
  snapshot.regions.push_back(
      {first.address, first.bytes + second.bytes, first.is_managed, first.changed || second.changed});
  snapshot.regions[low] = snapshot.regions[high] = {};

  const auto redirect = [&](ArgumentBytes& value) {
    for (Pointer& pointer : value.pointers) {
      if (pointer.buffer == high) pointer.skip_bytes += first.bytes;
      if (pointer.buffer == high || pointer.buffer == low) pointer.buffer = both;
    }
  };
  std::ranges::for_each(snapshot.parameters, redirect);
  std::ranges::for_each(snapshot.constants, redirect, &Constant::value);
}

// A pointer to the start of an allocation may be meant as the end of the one before. Only joining them serves both
// meanings, but it loses their names and types. Nothing where none touch, or where the whole could pass the limit.
std::optional<Snapshot> with_neighbours_joined(Snapshot snapshot, const Path& exchange, std::uint64_t max_bytes) {
  const std::vector<Region>& regions = snapshot.regions;
  const std::size_t count = regions.size();
  std::uint64_t bytes = 0;
  for (const Region& region : regions) bytes += 2 * region.bytes;
  if (bytes > max_bytes) return std::nullopt;
  for (std::size_t low = snapshot.constants.size(); low < regions.size(); ++low) {
    for (std::size_t high = snapshot.constants.size(); high < regions.size() && regions[low].bytes > 0; ++high) {
      const bool touch = regions[low].address + regions[low].bytes == regions[high].address;
      if (touch && regions[low].is_managed == regions[high].is_managed) join_regions(low, high, snapshot, exchange);
    }
  }
  return regions.size() > count ? std::optional(snapshot) : std::nullopt;
}

// The number of the program's GPU in this process. Without that GPU the folder stays, for a later `tune`.
int device_of(const Snapshot& snapshot, const TuneOptions& options, CaptureFolder& folder,
              const Checkpoint& checkpoint) {
  const HostInfo host = ask_hosts(options.measuring_worker, nullptr, /*for_gpus=*/true, checkpoint).front();
  const auto gpu = std::ranges::find(host.gpus, snapshot.gpu_uuid, &GpuIdentity::uuid);
  if (gpu != host.gpus.end()) return static_cast<int>(gpu - host.gpus.begin());
  folder.keep();
  fail(Cause::no_gpu, "{} is written but not checked, since launchtune cannot see the program's GPU; {}",
       (folder.path() / spec_in_folder).string(),
       host.reason.empty() ? "add it to launchtune's own CUDA_VISIBLE_DEVICES" : host.reason);
}

// The default's time, or why `tune` would not find the default correct.
std::variant<double, Error> replay(const CaptureFolder& folder, TuneOptions options, int device,
                                   const Checkpoint& checkpoint) {
  options.result = folder.exchange() / "replay.tuned.toml";
  options.fresh = true;
  options.budget = 1;
  options.metrics = CountWhich::none;
  options.devices = std::vector{device};
  try {
    const TuneReport report = tune(load_spec(folder.path()), options, {.checkpoint = checkpoint});
    const TunedProblem& tuned = report.problems.front();
    // The advice that follows is for specs that are written by hand.
    if (tuned.trials.empty()) return Error(Cause::failed, tuned.failure.substr(0, tuned.failure.find(". ")));
    if (!tuned.default_trial.ok()) return Error(Cause::failed, tuned.default_trial.measurement.detail);
    return tuned.default_trial.time_us();
  } catch (const Error& error) {
    if (error.cause() == Cause::interrupted) throw;
    return error;
  }
}

}  // namespace

Capture finish_capture(const ProgramTrace& trace, const CaptureOptions& options, CaptureFolder& folder,
                       const Checkpoint& checkpoint) {
  if (trace.tracing_failed) fail(Cause::failed, "nothing was captured");
  const Snapshot snapshot = snapshot_of(trace.reports, options.wanted);
  const std::vector<std::string> diagnostics = write_spec(snapshot, options, folder);
  const int device = device_of(snapshot, options.replay, folder, checkpoint);
  auto outcome = replay(folder, options.replay, device, checkpoint);
  if (std::holds_alternative<Error>(outcome)) {
    if (const auto joined = with_neighbours_joined(snapshot, folder.exchange(), options.wanted.max_bytes)) {
      write_spec(*joined, options, folder);
      const auto second = replay(folder, options.replay, device, checkpoint);
      if (std::holds_alternative<double>(second)) outcome = second;
      if (std::holds_alternative<Error>(second)) write_spec(snapshot, options, folder);
    }
  }

  const Error* failure = std::get_if<Error>(&outcome);
  if (failure != nullptr && !diagnostics.empty()) {
    fail(Cause::failed, "cannot capture '{}': {}. Its replay fails: {}", options.wanted.kernel, join(diagnostics, "; "),
         failure->what());
  }
  folder.keep();
  if (failure == nullptr) return {snapshot.symbol, snapshot.launch, device, std::get<double>(outcome)};
  fail(
      failure->cause() == Cause::no_gpu ? Cause::no_gpu : Cause::failed,
      "{} is written, but a replay does not give the program's output: {}\n{}If the kernel's output varies from run to "
      "run, set 'compare' or [verify] there.",
      (folder.path() / spec_in_folder).string(), failure->what(),
      options.source ? "If your build has macros or options, add them under [kernel]. " : "");
}

}  // namespace lt::plugin
