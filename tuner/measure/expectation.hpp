#pragma once

#include <optional>
#include <string>

#include "tuner/measure/device_buffer.hpp"

namespace lt {

struct Mismatch {
  std::string detail;
  std::string symptom;
};

// What one output buffer must hold after a launch, and how closely.
class Expectation {
 public:
  // From the buffer's `expected` file, else from what it holds now. A tolerance that is not given suits the type and
  // the size of the numbers.
  Expectation(const DeviceBuffer& output, const Tolerance& tolerance, Harness& harness);

  // Queues the comparison. `mismatch` reads its findings.
  void check(const DeviceBuffer& output, std::size_t slot);
  std::optional<Mismatch> mismatch(const DeviceBuffer& output, const Findings& findings) const;

  // Takes the findings of the reference's second run. Where sums in another order make it differ a little from itself,
  // candidates may differ as much. False where it differs by more than rounding can explain.
  bool allow_for_rounding(const DeviceBuffer& output, const Findings& findings);

  // Takes the findings of the data as it was before any launch, where that would pass: a step of gradient descent, say.
  // From now on numbers are judged by the size of the update and not by their own.
  void tighten_to_update(const Findings& findings);

  std::uint64_t count() const { return static_cast<std::uint64_t>(wanted_.count); }
  std::uint64_t non_finite() const { return folded_.non_finite; }

 private:
  struct Limits {
    double rtol = 0;
    double atol = 0;
  };
  Limits limits_for(Scalar scalar) const;
  bool is_folded() const { return compare_ != Compare::each && compare_ != Compare::sorted; }
  long double fold_of(const Findings& findings, Scalar scalar) const;
  double typical_magnitude() const;

  Harness& harness_;
  Compare compare_;
  Tolerance tolerance_;
  cuda::Memory memory_;
  cuda::Memory sorted_;  // room to sort a candidate's output in
  View wanted_{};
  View compared_{};  // the output, or its sorted copy
  Findings folded_;
  double magnitude_ = 0;
  double rounding_ = 0;
  double largest_update_ = 0;
};

}  // namespace lt
