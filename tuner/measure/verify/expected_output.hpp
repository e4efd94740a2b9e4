#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/measure/verify/device_buffer.hpp"
#include "tuner/measure/verify/tolerance.hpp"
#include "tuner/model/result/trial.hpp"

namespace lt {

struct Mismatch {
  std::string detail;
  std::string symptom;
};

// What one output buffer must hold after a launch, and how closely.
class ExpectedOutput {
 public:
  // From the buffer's `expected` file, else from what it holds now; it then gets its original data back. `starts` are
  // the bytes that the kernel's pointers aim at. A tolerance that is not given suits the type and the size of the
  // numbers.
  ExpectedOutput(DeviceBuffer& output, const std::set<std::size_t>& starts, const Tolerance& tolerance,
                 Harness& harness);

  // Queues the comparison. `mismatch` reads its result.
  void check(const DeviceBuffer& output, std::size_t slot);
  std::optional<Mismatch> mismatch(const DeviceBuffer& output, const BufferStats& stats) const;

  // Follows a `check` too. Its sums take another pass over the data.
  OutputDifference difference(const DeviceBuffer& output, const BufferStats& stats, bool with_sums) const;

  // Takes the statistics of the reference's second run. Where sums in another order make it differ a little from
  // itself, candidates may differ as much. False where it differs by more than rounding can explain.
  bool allow_for_rounding(const DeviceBuffer& output, const BufferStats& stats);

  // Follows a `check` of the data as it was before any launch. Where that passes, as for a step of gradient descent,
  // numbers are from now on judged by the size of the update and not by their own.
  void tighten_to_update();

  cuda::Span copy() const { return memory_.span(); }
  std::uint64_t count() const { return static_cast<std::uint64_t>(wanted_.count); }
  const OutputSummary& summary() const { return summary_; }

 private:
  void find_arrays(const View& original, const std::set<std::size_t>& starts);
  OutputArray measure_array(const View& original, harness::Range range) const;
  harness::Limits limits_of(const OutputArray& array) const;
  BufferStats stats_of(const OutputArray& array) const;
  bool is_folded() const { return compare_ != Compare::each && compare_ != Compare::sorted; }

  Harness& harness_;
  Compare compare_;
  Tolerance tolerance_;
  bool is_pool_;  // so its one type may not be that of all its numbers
  cuda::Memory memory_;
  cuda::Memory sorted_;  // room to sort a candidate's output in
  View wanted_{};
  View compared_{};  // the output, or its sorted copy
  BufferStats folded_;
  OutputSummary summary_;
  std::vector<OutputArray> arrays_;  // one, unless floats are compared each by each
};

}  // namespace lt
