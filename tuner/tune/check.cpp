#include "tuner/tune/check.hpp"

#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/measure/counters/counters.hpp"
#include "tuner/model/space/baselines.hpp"
#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/tune/range/range_problems.hpp"
#include "tuner/tune/range/size_choice.hpp"

namespace lt {
namespace {

// Counting also finds the errors in `where`, which may then differ between sizes.
bool counts_depend_on_sizes(const Spec& spec) {
  const auto reads_more_than_parameters = [&](const Expression& expression) {
    return std::ranges::any_of(expression.names(),
                               [&](const std::string& name) { return find(spec.parameters, name) == nullptr; });
  };
  return std::ranges::any_of(spec.launch.where, reads_more_than_parameters) ||
         std::ranges::any_of(spec.parameters, reads_more_than_parameters, &Rule::expression);
}

Checked count(const Problem& problem, bool is_first) {
  const ConfigSpace configs(
      problem, {}, is_first || counts_depend_on_sizes(problem.spec) ? CountingEffort::usual : CountingEffort::first);
  require_a_config(problem, configs.space());
  const Config default_config = make_default_config(problem, problem.device.max_threads_per_block);
  launch_of(problem, default_config);
  return {.problem = problem,
          .cartesian = configs.space().cartesian(),
          .valid = configs.space().count(),
          .ignores_block_conditions = configs.space().conditions().size() < problem.spec.launch.where.size(),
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
  RangeProblems(first.problem, options.sizes).require_one_code(compiler.kernel_source());
  first.code = wait_for(compiler.compile(first.problem, first.default_config, /*keep_ptx=*/true), listener.checkpoint);
  first.analysis = analyse_kernel(first.problem.spec, *first.code, first.default_code->candidate);
  std::ranges::for_each(compiler.kernel_source().notes, listener.note);
  std::ranges::for_each(first.default_code->notes, listener.note);
  std::ranges::for_each(compiler.kernel_source().warnings, listener.warn);
}

}  // namespace

Checked check(const Spec& written, const CheckOptions& options, const Listener& listener) {
  const Spec spec = with_options(written, {.sizes = options.sizes});
  std::ranges::for_each(spec.warnings, listener.warn);
  if (options.compiling) require_cuda(spec.kernel);
  if (const auto unchecked = check_metrics(spec, options.device.arch)) listener.warn(*unchecked);
  std::vector<Checked> all;
  const std::vector<Bindings> all_sizes = expand_sizes(spec, options.sizes);
  for (const Bindings& sizes : all_sizes) {
    const Problem problem = load_problem(spec, sizes, options.device);
    if (!spec.size_ranges.empty()) require_a_default(problem);
    all.push_back(count(problem, all.empty()));
    const RangeProblems range(problem, options.sizes);
    for (const SizePoint& corner : corners_of(spec.size_ranges)) {
      if (!corner.empty() && range.has_default(corner)) all.push_back(count(range.at(corner), false));
    }
  }
  if (options.compiling) compile(all, options, listener);
  all.front().size_count = all_sizes.size();
  return std::move(all.front());
}

}  // namespace lt
