#include "tuner/tune/check.hpp"

#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/measure/counters/counters.hpp"
#include "tuner/model/space/baselines.hpp"
#include "tuner/model/spec/launch_rules.hpp"

namespace lt {
namespace {

Checked count(const Problem& problem) {
  const ConfigSpace configs(problem, {});
  require_a_config(problem, configs.space());
  const Config default_config = make_default_config(problem, problem.device.max_threads_per_block);
  launch_of(problem, default_config);
  return {.problem = problem,
          .cartesian = configs.space().cartesian(),
          .valid = configs.space().count(),
          .default_config = default_config};
}

void compile(std::vector<Checked>& all, const CheckOptions& options, const Listener& listener) {
  CompilePool pool(*options.compiling);
  Compiler compiler = compiler_for(all.front().problem, pool, listener.checkpoint);
  ReferenceKernel reference(pool, listener.checkpoint);
  for (Checked& checked : all) {
    checked.default_code = compile_default_code(checked.problem, compiler, listener.checkpoint);
    checked.default_config = checked.default_code->candidate.config;
    reference.beside(checked.problem, checked.default_code->candidate);
  }
  Checked& first = all.front();
  first.code = wait_for(compiler.compile(first.problem, first.default_config, /*keep_ptx=*/true), listener.checkpoint);
  first.analysis = analyse_kernel(first.problem.spec, *first.code, first.default_code->candidate);
  std::ranges::for_each(compiler.kernel_source().notes, listener.note);
  std::ranges::for_each(first.default_code->notes, listener.note);
  std::ranges::for_each(compiler.kernel_source().warnings, listener.warn);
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
