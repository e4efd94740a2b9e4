#include "tuner/run/start.hpp"

#include <algorithm>

#include "tuner/compile/spelling.hpp"
#include "tuner/model/baselines.hpp"
#include "tuner/model/launch.hpp"

namespace lt {
namespace {

Code code_or_refuse(const Problem& problem, const Config& config, const CodeFor& code_for) {
  Code code = code_for(config);
  if (!code.output.ok) {
    refuse(problem.spec.kernel.source_location, "{} does not compile with {} at {}: {}", problem.spec.kernel.name,
           to_string(config), to_string(problem.sizes), first_error(code.output.log));
  }
  return code;
}

void refuse_if(const std::optional<std::string>& obstacle, const Problem& problem, const Config& config,
               std::string_view role) {
  if (!obstacle) return;
  refuse(problem.spec.launch.extent.front().location(), "{} ({}) cannot launch on {}: {}", role, to_string(config),
         problem.device.name, *obstacle);
}

Candidate launchable_or_refuse(const Problem& problem, const Config& config, const Code& code, std::string_view role) {
  const Launch launch = launch_of(problem, config, code.resources.required_cluster);
  refuse_if(obstacle_in_code(problem.device, launch, code.resources), problem, config, role);
  return candidate_of(problem, config, code);
}

// A launch bound that is written in terms of the block moves with it, and limits nothing.
int thread_limit(const Problem& problem, const Config& config, const Code& code, const Recipe& recipe) {
  Config other = config;
  other.block.x *= 2;
  const bool follows_block =
      wire::encode(variant_of(recipe, problem, other)) != wire::encode(variant_of(recipe, problem, config));
  const int most = problem.device.max_threads_per_block;
  return follows_block ? most : code.resources.max_threads.value_or(most);
}

bool is_automatic(const Spec& spec, std::string_view knob) { return find(spec.launch.knobs, knob) == nullptr; }

Problem reference_problem(Problem problem, const Config& today) {
  Spec& spec = problem.spec;
  const bool has_own_source = spec.reference->kernel.source != spec.kernel.source;
  spec.kernel = spec.reference->kernel;
  if (spec.reference->launch) spec.launch = *spec.reference->launch;
  spec.launch.knobs.clear();
  spec.default_block.clear();
  spec.defaults.clear();
  for (Rule& parameter : spec.parameters) {
    parameter.expression = Expression::constant({List{*find(today.parameters, parameter.name)}});
  }
  if (has_own_source && !spec.constants.empty()) {
    const Recipe recipe = read_recipe(problem);
    std::erase_if(spec.constants, [&](const Argument& constant) {
      return find_mention(recipe.source, last_part(constant.name)).kind == Mention::Kind::none;
    });
  }
  return problem;
}

}  // namespace

Compiler compiler_for(const Problem& problem, CompilePool& pool, const Checkpoint& checkpoint, const Opening& opening) {
  const Config first = default_config(problem, problem.device.max_threads_per_block);
  // A compiler's account of clusters on a GPU without them is far less clear.
  if (!problem.spec.launch.cluster.empty()) {
    refuse_if(obstacle_in_launch(problem.device, launch_of(problem, first)), problem, first, "the default");
  }
  const Recipe recipe = read_recipe(problem);
  return {recipe, problem, first, pool, checkpoint, opening ? opening(recipe, first) : std::vector<Config>()};
}

CodeFor code_from(Compiler& compiler, const Problem& problem, const Checkpoint& checkpoint) {
  return [&](const Config& config) { return wait_for(compiler.compile(problem, config), checkpoint); };
}

Compiled compile_default(const Problem& problem, const Recipe& recipe, const CodeFor& code_for) {
  const Spec& spec = problem.spec;
  Config config = default_config(problem, problem.device.max_threads_per_block);
  Code code = code_or_refuse(problem, config, code_for);
  const int max_threads = thread_limit(problem, config, code, recipe);
  const std::optional<Dim3> required = code.resources.required_block;
  if (required && spec.launch.blocks.empty() && spec.default_block.empty()) {
    config.block = *required;
  } else if (config.block.volume() > max_threads) {
    config = default_config(problem, max_threads);
    code = code_or_refuse(problem, config, code_for);
  }
  return {std::move(config), std::move(code), max_threads};
}

Start start_of(const Problem& problem, Compiler& compiler, const Checkpoint& checkpoint) {
  const Spec& spec = problem.spec;
  const auto [config, code, max_threads] =
      compile_default(problem, compiler.recipe(), code_from(compiler, problem, checkpoint));
  const std::optional<Dim3> required = code.resources.required_block;
  Start start{.candidate = launchable_or_refuse(problem, config, code, "the default")};
  const bool cooperates = code.threads_cooperate || spec.launch.shared_bytes;
  start.blocks = required ? std::vector{*required} : automatic_blocks(problem, max_threads, cooperates);
  start.derives_carveouts = is_automatic(spec, "carveout") && is_automatic(spec, "cache");
  start.derives_caps = is_automatic(spec, "max_registers") && compiler.recipe().route != Route::cubin;
  if (start.derives_caps && !config.max_registers && (code.has_register_cap || code.resources.max_threads)) {
    start.derives_caps = false;
    start.notes.push_back(
        fmt::format("the kernel's own {} stays in force; list launch.max_registers to override it",
                    code.resources.max_threads ? "__launch_bounds__" : "__maxnreg__ or register cap"));
  }
  return start;
}

Candidate ReferenceKernel::beside(const Problem& problem, const Candidate& today) {
  if (!problem.spec.reference) return today;
  const Problem own = reference_problem(problem, today.config);
  const Config config = problem.spec.reference->launch
                            ? default_config(own, own.device.max_threads_per_block)
                            : Config{.parameters = today.config.parameters, .block = today.config.block};
  if (!compiler_) compiler_.emplace(read_recipe(own), own, config, pool_, checkpoint_);
  return launchable_or_refuse(own, config, code_or_refuse(own, config, code_from(*compiler_, own, checkpoint_)),
                              "the reference");
}

}  // namespace lt
