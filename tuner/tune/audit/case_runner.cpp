#include "tuner/tune/audit/case_runner.hpp"

#include <algorithm>

#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/tune/audit/evidence.hpp"

namespace lt {
namespace {

Candidate with_data_of(const AuditCase& audit_case, Candidate candidate) {
  candidate.randomness.seed = audit_case.seed;
  if (!audit_case.cubin.empty()) {
    candidate.cubin = audit_case.cubin;
    candidate.code_hash += audit_case.name;
  }
  for (Buffer& buffer : candidate.arguments.buffers) {
    const auto range = audit_case.ranges.find(buffer.name);
    if (range == audit_case.ranges.end()) continue;
    buffer.low = range->second.low;
    buffer.high = range->second.high;
  }
  return candidate;
}

double time_us_of(const Reference& reference) {
  return reference.measurement.samples_us.empty() ? 0 : timing_of(reference.measurement.samples_us).time_us;
}

bool has_non_finite(const Reference& reference) {
  return std::ranges::any_of(reference.outputs, &OutputSummary::non_finite);
}

CheckResult reference_fails(std::string reason) {
  return {AuditOutcome::reference_fails, {Status::skipped, std::move(reason)}};
}

}  // namespace

Problem CaseRunner::at_sizes(const Bindings& sizes) const {
  Problem problem = space_.problem;
  if (!sizes.empty()) problem.live.reset();
  for (const auto& [name, value] : sizes) assign(problem.sizes, name, value);
  return problem;
}

Config CaseRunner::default_at(const Bindings& sizes) const {
  Config config = space_.default_config();
  const Spec& spec = space_.problem.spec;
  const bool has_one_block = spec.default_block.empty() && spec.launch.blocks.size() == 1;
  const ShapeRule& rule = has_one_block ? spec.launch.blocks.front() : spec.default_block;
  if (!sizes.empty() && !rule.empty()) config.block = evaluate(rule, scope_of(at_sizes(sizes), config));
  return config;
}

std::optional<Candidate> CaseRunner::candidate_at(const Bindings& sizes, const Config& config) const {
  const Problem problem = at_sizes(sizes);
  try {
    const Compiler& compiler = context_.compiler;
    if (!sizes.empty() && (!meets_where(problem, config) || error_before_compiling(problem, config) ||
                           compiler.variant_key(problem, config) != compiler.variant_key(space_.problem, config)))
      return std::nullopt;
    const Code code = recorder_.evaluator().code_for(config);
    if (!code.output.ok) return std::nullopt;
    Candidate candidate = candidate_of(problem, config, code);
    return resource_error(problem.device, candidate.launch, candidate.resources) ? std::nullopt
                                                                                 : std::optional(std::move(candidate));
  } catch (const Error& error) {
    if (error.cause() != Cause::bad_input) throw;
    return std::nullopt;
  }
}

bool CaseRunner::can_compare_at(const Bindings& sizes, const Config& config) const {
  try {
    const Problem problem = at_sizes(sizes);
    return meets_where(problem, config) && meets_where(problem, default_at(sizes));
  } catch (const Error&) {
    return false;  // a rule does not take these sizes
  }
}

// Gives the check's result where the reference alone decides it.
std::optional<CheckResult> CaseRunner::prepare(const AuditCase& audit_case) {
  const Spec& spec = space_.problem.spec;
  const Reference& own = recorder_.own_reference();
  const double limit_s = std::max(spec.timeout_s.value_or(2), std::ceil(100 * time_us_of(own) / 1e6));
  const Reference& ran = recorder_.use_reference(reference_, spec.tolerance, limit_s, audit_case.name);
  const Measurement& measurement = ran.measurement;
  timeout_s_ = std::max(spec.timeout_s.value_or(5), std::ceil(20 * time_us_of(ran) / 1e6));
  if (audit_case.is_own_reference && ran.disagrees_with_itself)
    return failed("it gives another output from one launch to the next");
  if (measurement.status != Status::ok)
    return reference_fails((measurement.status == Status::crashed ? "crashes: " : "") + measurement.detail);
  // Correct kernels differ in what they make of a NaN, and in which partial sum overflows.
  if (has_non_finite(ran) && !has_non_finite(own)) return reference_fails("gives NaN or infinity");
  if (audit_case.keeps_work && time_us_of(ran) > 10 * time_us_of(own) + 50)
    return reference_fails(fmt::format("takes {:.0f} times as long", time_us_of(ran) / time_us_of(own)));
  return std::nullopt;
}

Measurement CaseRunner::launch(const AuditCase& audit_case, const Candidate& candidate) {
  return context_.bench.measure(
      candidate, {.stage = audit_case.sizes.empty() || audit_case.is_own_reference ? Stage::audit : Stage::ragged,
                  .timeout_s = timeout_s_,
                  .audit_check = audit_case.name,
                  .disturbance = audit_case.disturbance});
}

CheckResult CaseRunner::compare(const AuditCase& audit_case, const Config& config) {
  try {
    return compare_once(audit_case, config);
  } catch (const BenchLost& lost) {
    // A new worker runs the case's reference again, and a wild index may crash it only now and then.
    if (lost.cause() == Cause::no_gpu || recorder_.has_own_reference()) throw;
    recorder_.use_own_reference();
    return reference_fails("does not always run");
  }
}

CheckResult CaseRunner::compare_once(const AuditCase& audit_case, const Config& config) {
  const std::optional<Candidate> candidate = candidate_at(audit_case.sizes, config);
  if (!candidate) return not_run("it cannot launch there");
  try {
    const std::optional<Config> truth = audit_case.is_own_reference ? config : audit_case.truth;
    const std::optional<Candidate> baseline =
        candidate_at(audit_case.sizes, truth ? *truth : default_at(audit_case.sizes));
    if (!baseline) return reference_fails("cannot launch there");
    reference_ =
        with_data_of(audit_case, truth ? *baseline : context_.reference.beside(at_sizes(audit_case.sizes), *baseline));
    if (std::optional<CheckResult> decided = prepare(audit_case)) return *std::move(decided);
  } catch (const BenchLost&) {
    throw;
  } catch (const Error& error) {
    if (error.cause() != Cause::bad_input) throw;
    return reference_fails(error.what());  // its buffers do not fit the GPU, say
  }

  Measurement measurement = launch(audit_case, with_data_of(audit_case, *candidate));
  if (measurement.status == Status::ok) return {AuditOutcome::passed, std::move(measurement)};
  if (measurement.should_retry()) return not_run(measurement.detail);
  const bool has_other_data = !audit_case.sizes.empty() || !audit_case.ranges.empty() || audit_case.seed != 0;
  // A dropped element at a ragged edge could hide among the jumps of a mask, which the last bits move too.
  const auto is_far_off = [](const OutputDifference& each) { return each.largest > 0.1 * each.magnitude; };
  const bool may_be_rounding = has_other_data && !audit_case.is_own_reference && !measurement.differences.empty() &&
                               (audit_case.sizes.empty() || std::ranges::none_of(measurement.differences, is_far_off));
  if (may_be_rounding && is_explained_by_rounding(measurement, jitter_reference(audit_case.name), reference_.arguments))
    return {};
  return {AuditOutcome::failed, std::move(measurement)};
}

Measurement CaseRunner::jitter_reference(const std::string& check) {
  Candidate jittered = reference_;
  jittered.randomness.jitter = true;
  return launch({.name = check + ", jittered"}, jittered);
}

std::optional<double> CaseRunner::time_default_us(const std::string& check, const Dim3& grid) {
  Candidate candidate = space_.default_code.candidate;
  candidate.launch.grid = grid;
  const Measurement measurement = context_.bench.measure(candidate, {.stage = Stage::audit,
                                                                     .timeout_s = 10 * recorder_.use_own_reference(),
                                                                     .audit_check = check,
                                                                     .verifies = false});
  return measurement.status == Status::ok ? std::optional(timing_of(measurement.samples_us).time_us) : std::nullopt;
}

}  // namespace lt
