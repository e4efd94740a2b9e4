#include <algorithm>
#include <functional>

#include "drivers/system/text.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/program/capture/regions.hpp"
#include "tuner/program/capture/replayer.hpp"

namespace lt::plugin {
namespace {

// A small integer may equal the handle of a texture that another kernel uses.
bool may_use_textures(const std::string& ptx) {
  const auto has = [&](std::string_view opcode) { return ptx.find(opcode) != std::string::npos; };
  return ptx.empty() || std::ranges::any_of(cxx::split_words("tex. tld4. txq. suld. sust. sured. suq."), has);
}

class DataFinder {
 public:
  DataFinder(CaptureDraft& draft, const CaptureOptions& options, CaptureFolder& folder, Replayer& replayer)
      : draft_(draft), options_(options), folder_(folder), replayer_(replayer) {}

  std::optional<std::string> find() {
    try {
      replayer_.load(draft_);
    } catch (const Error& error) {
      if (error.cause() != Cause::bad_input) throw;
      if (draft_.code != CodeKind::cubin) throw UnusableCode(error.what());
      return error.what();
    }
    CaptureDraft whole = draft_;
    if (!may_use_textures(replayer_.code().output.ptx)) whole.snapshot.textures.clear();
    if (std::ranges::none_of(whole.snapshot.regions, &Region::changed)) fill_outputs_at_random(whole);
    if (whole.random_buffers.empty() && trims_pools(whole)) return std::nullopt;

    const Measurement first = replay(whole);
    if (first.status == Status::ok) return std::nullopt;
    if (!whole.random_buffers.empty() && first.differences.empty()) refuse_unchanged();
    if (!first.differences.empty() && allows_for_variation(whole, first)) return std::nullopt;
    CaptureDraft untextured = whole;
    untextured.snapshot.textures.clear();
    if (!whole.snapshot.textures.empty() && replay(untextured).status == Status::ok) return std::nullopt;
    if (replays_with(whole, with_neighbours_joined(whole.snapshot, folder_.exchange(), options_.wanted.max_bytes)))
      return std::nullopt;
    replace_draft(whole, /*saves=*/true);
    return first.detail;
  }

 private:
  void replace_draft(const CaptureDraft& other, bool saves) {
    if (saves) {
      for (const SavedData& file : data_tables(draft_).files) folder_.remove(file.name);
      save_data(other, folder_);
    }
    draft_ = other;
  }

  Measurement replay(const CaptureDraft& other) {
    const bool is_loaded = std::exchange(is_first_, false) && spec_text(other) == spec_text(draft_);
    replace_draft(other, !is_loaded);
    try {
      if (!is_loaded) replayer_.load(draft_);
      return replayer_.replay();
    } catch (const Error& error) {
      if (error.cause() != Cause::bad_input) throw;
      return {Status::skipped, error.what()};
    }
  }

  bool replays_with(CaptureDraft other, const std::optional<Snapshot>& snapshot) {
    if (!snapshot) return false;
    other.snapshot = *snapshot;
    is_first_ = false;
    return replay(other).status == Status::ok;
  }

  // An input is seldom much larger than the output, unless the kernel reduces it.
  bool trims_pools(const CaptureDraft& whole) {
    return std::ranges::any_of(std::array{2U, 16U}, [&](std::size_t factor) {
      return replays_with(whole, with_pools_trimmed(whole.snapshot, folder_.exchange(), factor));
    });
  }

  [[noreturn]] void refuse_unchanged() const {
    fail(Cause::failed,
         "cannot capture launch {} of '{}': it changes none of the memory that its arguments point to, so no config "
         "could be verified; try another --launch",
         options_.wanted.launch, options_.wanted.kernel);
  }

  // The launch wrote what was there already. Other numbers in a buffer that it never reads show whether it is written.
  // A kernel that works in place on one buffer gets other inputs there.
  void fill_outputs_at_random(CaptureDraft& whole) const {
    const std::string as_captured = spec_text(whole);
    const KernelAnalysis analysis = replayer_.analysis();
    for (const std::string& name : analysis.writes) {
      if (std::ranges::count(analysis.reads, name) == 0) whole.random_buffers.insert(name);
    }
    if (analysis.writes.size() == 1 && whole.code != CodeKind::cubin) whole.random_buffers.insert(analysis.writes[0]);
    if (spec_text(whole) == as_captured) refuse_unchanged();
    whole.warnings.push_back(fmt::format(
        "the launch changed no memory, so the spec fills {} with random numbers first; another --launch may test more",
        join(whole.random_buffers, ", ")));
  }

  // Atomics and clocks give another output on each run. Each step here checks less than the one before.
  bool allows_for_variation(CaptureDraft other, Measurement last) {
    const bool varies = replayer_.output_varies();
    for (const OutputCheck check : {OutputCheck::sorted, OutputCheck::like_default, OutputCheck::none}) {
      for (const OutputDifference& difference : last.differences) {
        if (difference.mismatches > 0) other.checks[difference.buffer] = check;
      }
      if (other.checks.empty() || (check != OutputCheck::sorted && !varies)) return false;
      const Measurement measurement = replay(other);
      if (measurement.status == Status::ok) {
        warn_of_checks();
        return true;
      }
      if (!measurement.differences.empty()) last = measurement;
    }
    return false;
  }

  void warn_of_checks() {
    constexpr std::array remedies{"it is compared in sorted order", "it is compared with the default's output",
                                  "it is not compared, and the launch stays as it is"};
    for (const auto& [buffer, check] : draft_.checks) {
      draft_.warnings.push_back(
          fmt::format("{} differs from run to run, so {}", buffer, remedies.at(static_cast<std::size_t>(check))));
    }
  }

  CaptureDraft& draft_;  // the one whose data is in the folder
  const CaptureOptions& options_;
  CaptureFolder& folder_;
  Replayer& replayer_;
  bool is_first_ = true;
};

}  // namespace

void save_data(const CaptureDraft& draft, CaptureFolder& folder) {
  for (const auto& [name, captured, scalar] : data_tables(draft).files) {
    const MappedFile file(snapshot_folder(folder.exchange(), draft.snapshot.match) / captured);
    const auto count = static_cast<std::int64_t>(file.bytes().size() / bytes_of(scalar));
    folder.write(name, to_npy({npy_scalar(scalar), {count}, file.bytes()}));
  }
}

std::optional<std::string> find_replayable_data(CaptureDraft& draft, const CaptureOptions& options,
                                                CaptureFolder& folder, Replayer& replayer) {
  return DataFinder(draft, options, folder, replayer).find();
}

}  // namespace lt::plugin
