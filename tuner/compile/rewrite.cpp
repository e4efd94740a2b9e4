#include "tuner/compile/rewrite.hpp"

#include <algorithm>

#include "tuner/ptx/rewrites.hpp"

namespace lt {
namespace {

bool specialises(const Rewrites& rewrites, std::string_view name) {
  return std::ranges::count(rewrites.specialise, name) > 0;
}

ptx::Reshape reshape_of(const Rewrites& rewrites, const Dim3& grid, const Dim3& block) {
  return {grid, block, rewrites.reshape.value_or(block), rewrites.swap_axes, rewrites.coarsen};
}

}  // namespace

RewritePlan rewrite_plan_of(const Problem& problem, const Config& config) {
  RewritePlan plan{config.rewrites, problem.assumptions.grid, config.block};
  std::ranges::copy_if(problem.assumptions.guards, std::back_inserter(plan.guards), [&](const Guard& guard) {
    const std::vector<Argument>& arguments = problem.spec.arguments;
    if (guard.argument >= arguments.size())
      refuse({problem.spec.path}, "a guard of the result names argument {}, which the spec lacks", guard.argument);
    return guard.kind == GuardKind::equal ? specialises(config.rewrites, arguments[guard.argument].name)
                                          : config.rewrites.read_only;
  });
  return plan;
}

Code rewrite(const Code& plain, const Variant& variant, const CompilePool::Compile& compile) {
  const auto& [rewrites, grid, block, guards] = *variant.rewrite;
  ptx::Module module = ptx::parse(plain.output.ptx);
  ptx::Function& kernel = *module.find(plain.symbol);
  ptx::Slots pointers;
  ptx::Slots unwritten;
  std::map<std::pair<ptx::ParameterSlot, std::size_t>, std::uint64_t> constants;
  for (const Guard& guard : guards) {
    const ptx::ParameterSlot slot{guard.argument, guard.offset};
    if (guard.kind == GuardKind::equal) constants[{slot, guard.bytes}] = guard.bits;
    if (guard.kind != GuardKind::equal) pointers.insert(slot);
    if (guard.kind == GuardKind::read_only) unwritten.insert(slot);
  }
  if (!unwritten.empty()) ptx::mark_read_only(module, kernel, pointers, unwritten);
  ptx::specialise_arguments(module, kernel, [&](const ptx::ParameterSlot& slot, std::size_t bytes) {
    const auto found = constants.find({slot, bytes});
    return found != constants.end() ? std::optional(found->second) : std::nullopt;
  });
  if (specialises(rewrites, "gridDim")) ptx::specialise_grid(kernel, grid);
  if (specialises(rewrites, "blockDim")) ptx::specialise_block(kernel, block);
  if (rewrites.regroups_threads()) ptx::reshape(kernel, reshape_of(rewrites, grid, block));
  std::string text = to_string(without_other_kernels(std::move(module), plain.symbol));

  std::vector<std::string> options = variant.options;
  if (std::ranges::any_of(options, [](const std::string& option) { return option.ends_with("fmad=false"); }))
    options.emplace_back("-Xptxas=--fmad=false");
  CompileOutput output =
      compile({Tool::ptxas, {.arch = variant.arch, .files = {{"rewritten.ptx", std::move(text)}}, .options = options}});
  if (!output.ok) return {.output = std::move(output)};
  const Cubin cubin = read_cubin(output.cubin);
  const auto found = std::ranges::find(cubin.kernels, plain.symbol, &CubinKernel::symbol);
  if (found == cubin.kernels.end()) return {.output = {.log = "error: the linker dropped the rewritten kernel"}};
  return code_of(std::move(output), cubin, *found, plain.signature);
}

Launch rewritten_launch(Launch launch, const Rewrites& rewrites) {
  if (!rewrites.regroups_threads()) return launch;
  const ptx::Reshape shape = reshape_of(rewrites, launch.grid, launch.block);
  launch.grid = shape.grid();
  launch.block = shape.block;
  return launch;
}

}  // namespace lt
