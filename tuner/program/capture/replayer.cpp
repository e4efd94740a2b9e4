#include "tuner/program/capture/replayer.hpp"

#include "tuner/formats/spec_file.hpp"
#include "tuner/model/space/baselines.hpp"
#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/tune/context.hpp"
#include "tuner/tune/diagnostics.hpp"
#include "tuner/workers/worker_bench.hpp"

namespace lt::plugin {
namespace {

Config default_of(const Problem& problem) { return make_default_config(problem, problem.device.max_threads_per_block); }

}  // namespace

Replayer::Replayer(const Command& worker, int device, const Path& folder, CompilePool& pool, Checkpoint checkpoint)
    : spec_path_(folder / spec_in_folder),
      pool_(pool),
      checkpoint_(std::move(checkpoint)),
      bench_(make_worker_bench(worker, {.index = device}, checkpoint_)),
      gpu_(bench_->gpu()),
      harness_cubin_(compile_harness(gpu_, pool)) {}

Problem Replayer::problem_of(const CaptureDraft& draft) const {
  Problem problem{.spec = parse_spec(spec_text(draft), spec_path_), .device = gpu_.device, .files = problem_.files};
  problem.sizes = expand_sizes(problem.spec, {}).front();
  return problem;
}

void Replayer::load(const CaptureDraft& draft) {
  const Problem unread = problem_of(draft);
  problem_ = load_problem(unread.spec, unread.sizes, gpu_.device);
  compiler_.emplace(compiler_for(problem_, pool_, checkpoint_));
  default_ = compile_default_code(problem_, *compiler_, checkpoint_).candidate;
  code_ = wait_for(compiler_->compile(problem_, default_.config, /*keep_ptx=*/true), checkpoint_);
}

Measurement Replayer::measure(const Candidate& candidate, const std::string& audit_check) {
  // Beside so fast a best, it gets the fewest samples.
  constexpr double best_us = 1e-3;
  const double timeout_s = std::max(5.0, 20e-6 * timing_of(reference_.measurement.samples_us).time_us);
  return bench_->measure(candidate, {.best_us = best_us, .timeout_s = timeout_s, .audit_check = audit_check});
}

Measurement Replayer::replay() {
  constexpr double timeout_s = 60;
  reference_ = bench_->prepare({.sizes = problem_.sizes,
                                .reference = default_,
                                .timeout_s = timeout_s,
                                .harness_cubin = wait_for(harness_cubin_, checkpoint_)});
  if (reference_.measurement.status == Status::ok) return measure(default_);
  // The advice that follows is for specs that are written by hand.
  const std::string reason = explain_reference_failure(problem_.spec, default_, reference_.measurement);
  return {reference_.measurement.status, reason.substr(0, reason.find(". "))};
}

bool Replayer::output_varies() {
  constexpr int launches = 4;
  std::set<std::optional<std::uint64_t>> checksums;
  for (int launch = 0; launch < launches; ++launch) checksums.insert(measure(default_, "repeated").output_checksum);
  return checksums.size() > 1;
}

void Replayer::compile_ahead(const CaptureDraft& draft) {
  const Problem problem = problem_of(draft);
  compiler_->compile_ahead(problem, default_of(problem));
}

Measurement Replayer::probe(const CaptureDraft& draft) {
  try {
    const Problem problem = problem_of(draft);
    const Config config = default_of(problem);
    const Code code = wait_for(compiler_->compile(problem, config), checkpoint_);
    if (!code.output.ok) return {Status::skipped, first_error(code.output.log)};
    if (auto reason = resource_error(gpu_.device, launch_of(problem, config, code.resources), code.resources))
      return {Status::skipped, *std::move(reason)};
    return measure(candidate_of(problem, config, code));
  } catch (const Error& error) {
    if (error.cause() != Cause::bad_input) throw;
    return {Status::skipped, error.what()};
  }
}

std::vector<std::optional<CubinKernel>> Replayer::compile_each(const std::vector<CaptureDraft>& drafts) {
  std::vector<std::shared_future<Code>> codes;
  codes.reserve(drafts.size());
  for (const CaptureDraft& draft : drafts) {
    codes.push_back(run_on(pool_, [problem = problem_of(draft)](const CompilePool::Compile& compile) {
      return find_compile_method(read_kernel_source(problem), problem, default_of(problem), compile).code;
    }));
  }
  std::vector<std::optional<CubinKernel>> kernels;
  for (const std::shared_future<Code>& future : codes) {
    try {
      const Code code = wait_for(future, checkpoint_);
      const Cubin cubin = read_cubin(code.output.cubin);
      kernels.emplace_back(*std::ranges::find(cubin.kernels, code.symbol, &CubinKernel::symbol));
    } catch (const Error& error) {
      if (error.cause() != Cause::bad_input) throw;
      kernels.emplace_back();
    }
  }
  return kernels;
}

}  // namespace lt::plugin
