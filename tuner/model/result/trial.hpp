#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tuner/model/config.hpp"
#include "tuner/model/occupancy.hpp"

namespace lt {

enum class Status : std::uint8_t { ok, skipped, compile_failed, launch_failed, wrong, crashed, timed_out };
constexpr auto words_of(Status) {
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

struct Metric {
  std::string name;
  double value = 0;
};
using Metrics = std::vector<Metric>;

const double* find(const Metrics& metrics, std::string_view name);

}  // namespace lt
