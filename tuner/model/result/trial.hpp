#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tuner/model/device/occupancy.hpp"
#include "tuner/model/space/config.hpp"

namespace lt {

enum class Status : std::uint8_t { ok, skipped, compile_failed, launch_failed, wrong, crashed, timed_out };
constexpr auto enum_names(Status) {
  return std::to_array<std::string_view>(
      {"ok", "skipped", "compile_failed", "launch_failed", "wrong", "crashed", "timed_out"});
}

// What a GPU made of a candidate.
struct Measurement {
  Status status = Status::ok;
  std::string detail;              // why it is not ok
  std::vector<double> samples_us;  // only if it is
  // The first wrong number and its place, rounded, so that candidates which are wrong in the same way have the same.
  std::string symptom;
  std::optional<int> driver_blocks_per_sm;
  bool is_transient = false;  // the cause of its failure may pass, as a lack of memory does
  bool is_ungated = false;    // the GPU did not wait until all was queued, so the host's delays may be in the samples

  // Whether a later run tries it again. A skipped config costs nothing to try.
  bool should_retry() const { return is_transient || is_ungated || status == Status::skipped; }
};

struct Timing {
  double time_us = 0;    // the median
  double spread_us = 0;  // the standard deviation, estimated so that outliers do not count
  int samples = 0;
};
Timing timing_of(std::vector<double> samples_us);

// Whether `a` beats `b` by more than noise can explain.
bool clearly_faster(const Timing& a, const Timing& b);

// What a compiled config takes of an SM.
struct Usage {
  int registers = 0;
  int spill_bytes = 0;
  int static_shared_bytes = 0;
  Occupancy occupancy;
};

struct Trial {
  Config config;
  Measurement measurement;
  std::optional<Usage> usage;
  std::string code_hash;
  std::string launch_hash;  // equal for configs with equal code, launch and arguments, which are measured once
  bool duplicate = false;   // its measurement is an earlier trial's
  // Another tuner's file may lack these two.
  std::optional<double> compile_s;
  std::optional<double> elapsed_s;  // since the run began
  std::optional<double> stated_us;  // another tuner's own figure, often a mean, which stands in for the median
  std::optional<double> cut_off_s;  // the limit that it ran into, where that was short only because the best was fast

  bool ok() const { return measurement.status == Status::ok; }
  double time_us() const { return stated_us ? *stated_us : timing_of(measurement.samples_us).time_us; }
};

using Trials = std::deque<Trial>;

struct FailureGroup {
  Status status = Status::ok;
  std::size_t count = 0;
  const Trial* example = nullptr;
};
// By status, commonest first. The example has the group's commonest cause.
std::vector<FailureGroup> group_failures(const Trials& trials);

struct Metric {
  std::string name;
  double value = 0;
};
using Metrics = std::vector<Metric>;

const double* find(const Metrics& metrics, std::string_view name);

}  // namespace lt
