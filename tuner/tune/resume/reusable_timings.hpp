#pragma once

#include <map>
#include <optional>
#include <string>

#include "tuner/measure/timing/sampling.hpp"

namespace lt {

// What a run on the same GPU and data made of its launches, when the source, the options or the default were others.
// Those that are still the same machine code need no measuring, once one of them shows that the two runs agree: it was
// correct then, is correct now, and takes as long.
class ReusableTimings {
 public:
  void add(const Trial& earlier) {
    const Status status = earlier.measurement.status;
    if (earlier.ok() || status == Status::wrong || status == Status::crashed)
      by_launch_[earlier.launch_hash] = earlier.measurement;
  }

  // Takes a trial that was really measured, which may be that one.
  void compare(const Trial& now) {
    const auto then = by_launch_.extract(now.launch_hash);
    if (hold_ || then.empty() || then.mapped().status != Status::ok) return;
    hold_ = now.ok() && relative_difference(then.mapped(), now.measurement) == 0;
    if (!hold_) by_launch_.clear();
  }

  std::optional<Measurement> take(const std::string& launch_hash) {
    if (!hold_ || !by_launch_.contains(launch_hash)) return std::nullopt;
    ++taken_;
    return by_launch_.extract(launch_hash).mapped();
  }

  bool hold() const { return hold_; }
  std::size_t taken() const { return taken_; }

 private:
  std::map<std::string, Measurement> by_launch_;
  bool hold_ = false;
  std::size_t taken_ = 0;
};

}  // namespace lt
