#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tuner/measure/bench.hpp"
#include "tuner/model/wire_types.hpp"

// What the coordinator and a measuring worker say to each other.
namespace lt {

LT_WIRE(Gpu, device, driver_version, measured, driver_build, admits_several_processes)
LT_WIRE(Setup, sizes, fingerprint, reference, tolerance, l2, timeout_s, harness_cubin, audit_check)
LT_WIRE(OutputSummary, buffer, changed, end_of_changed, non_finite)
LT_WIRE(Reference, measurement, warnings, outputs, disagrees_with_itself)
LT_WIRE(GpuLoad, preempted_share, other_processes)
LT_WIRE(Disturbance, shared_poison, scheduling_launches)
LT_WIRE(SamplingPolicy, stage, best_us, timeout_s, audit_check, disturbance, verifies, may_read_its_output)

struct OpenRequest {
  int device_index = 0;
  bool waits = false;  // for the context, which is otherwise made after the answer
  bool wants_arch = false;
};
struct MeasureRequest {
  Candidate candidate;
  SamplingPolicy policy;
};
struct CountersRequest {
  std::vector<std::string> extra;
  bool waits = false;  // for them to be ready, or for the error
};
struct CountRequest {
  std::vector<Candidate> candidates;
  std::vector<std::string> extra;
};
struct LoadRequest {};

// Not an answer: the worker will speak again within this time.
struct Heartbeat {
  double seconds = 0;
};
// Not an answer either: what the GPU is likely to be, before the driver has started.
struct LikelyArch {
  int arch = 0;
};
struct Failure {
  Cause cause = Cause::failed;
  std::string message;
};

LT_WIRE(OpenRequest, device_index, waits, wants_arch)
LT_WIRE(MeasureRequest, candidate, policy)
LT_WIRE(CountersRequest, extra, waits)
LT_WIRE(CountRequest, candidates, extra)
LT_WIRE(Heartbeat, seconds)
LT_WIRE(LikelyArch, arch)
LT_WIRE(Failure, cause, message)

using Request = std::variant<OpenRequest, Setup, MeasureRequest, CountersRequest, CountRequest, LoadRequest>;
using OptionalError = std::optional<std::string>;
using Reply = std::variant<Heartbeat, LikelyArch, Failure, Gpu, Reference, Measurement, OptionalError,
                           std::vector<Metrics>, GpuLoad>;

}  // namespace lt
