#include "tuner/run/check.hpp"

#include <algorithm>

#include "drivers/toolkit.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/measure/counters_check.hpp"
#include "tuner/model/baselines.hpp"
#include "tuner/model/launch.hpp"
#include "tuner/model/text.hpp"

namespace lt {
namespace {

Checked count(const Problem& problem) {
  const ConfigSpace configs(problem, {});
  require_a_config(problem, configs.space());
  const Config today = default_config(problem, problem.device.max_threads_per_block);
  launch_of(problem, today);
  return {
      .problem = problem, .cartesian = configs.space().cartesian(), .valid = configs.space().count(), .today = today};
}

void compile(std::vector<Checked>& all, const CheckOptions& options, const Listener& listener) {
  if (std::ranges::count(supported_archs(), options.device.arch) == 0) {
    fail(Cause::bad_input, "CUDA {} cannot compile for {}, only for {}", version_text(nvrtc_version()),
         arch_name(options.device.arch), join(supported_archs(), ", ", arch_name));
  }
  CompilePool pool(*options.compiling);
  Compiler compiler = compiler_for(all.front().problem, pool, listener.checkpoint);
  ReferenceKernel reference(pool, listener.checkpoint);
  for (Checked& checked : all) {
    checked.start = start_of(checked.problem, compiler, listener.checkpoint);
    checked.today = checked.start->candidate.config;
    reference.beside(checked.problem, checked.start->candidate);
  }
  Checked& first = all.front();
  first.code = wait_for(compiler.compile(first.problem, first.today, options.keep_ptx), listener.checkpoint);
  std::ranges::for_each(compiler.recipe().notes, listener.note);
  std::ranges::for_each(first.start->notes, listener.note);
  std::ranges::for_each(compiler.recipe().warnings, listener.warn);
}

}  // namespace

Checked check(const Spec& spec, const CheckOptions& options, const Listener& listener) {
  std::ranges::for_each(spec.warnings, listener.warn);
  if (options.compiling) require_cuda(spec.kernel);
  if (const auto unchecked = check_metrics(spec, options.device.arch)) listener.warn(*unchecked);
  std::vector<Checked> all;
  for (const Bindings& sizes : expand_sizes(spec, options.sizes))
    all.push_back(count(load_problem(spec, sizes, options.device)));
  if (options.compiling) compile(all, options, listener);
  all.front().size_count = all.size();
  return std::move(all.front());
}

}  // namespace lt
