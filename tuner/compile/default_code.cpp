#include "tuner/compile/default_code.hpp"

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tuner/model/space/baselines.hpp"
#include "tuner/model/spec/launch_rules.hpp"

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

void refuse_if(const std::optional<std::string>& reason, const Problem& problem, const Config& config,
               std::string_view role) {
  if (!reason) return;
  refuse(problem.spec.launch.extent.front().location(), "{} ({}) cannot launch on {}: {}", role, to_string(config),
         problem.device.name, *reason);
}

Candidate launchable_or_refuse(const Problem& problem, const Config& config, const Code& code, std::string_view role) {
  const Launch launch = launch_of(problem, config, code.resources);
  refuse_if(resource_error(problem.device, launch, code.resources), problem, config, role);
  return candidate_of(problem, config, code);
}

bool code_follows_block(const Problem& problem, const Config& config, const KernelSource& kernel_source) {
  Config other = config;
  other.block = {2 * config.block.x, 2 * config.block.y, 2 * config.block.z};
  return wire::encode(variant_of(kernel_source, problem, other)) !=
         wire::encode(variant_of(kernel_source, problem, config));
}

// A launch bound that is written in terms of the block moves with it, and limits nothing.
int thread_limit(const Problem& problem, const Config& config, const Code& code, const KernelSource& kernel_source) {
  const int most = problem.device.max_threads_per_block;
  return code_follows_block(problem, config, kernel_source) ? most : code.resources.max_threads.value_or(most);
}

// Each would crash or be wrong, and a crash costs a new worker. It takes the user's word for the default block, and
// code that is the same for every config.
void leave_out_hopeless_blocks(const Problem& problem, const KernelSource& kernel_source, DefaultCode& default_code) {
  const Spec& spec = problem.spec;
  const Config& config = default_code.candidate.config;
  if (!default_code.block_use || !spec.launch.blocks.empty() || spec.default_block.empty() ||
      !spec.parameters.empty() || code_follows_block(problem, config, kernel_source))
    return;
  const BlockUse& use = *default_code.block_use;
  const std::size_t count = std::erase_if(default_code.blocks, [&](const Dim3& block) {
    return (use.is_compiled_in[0] && block.x != config.block.x) ||
           (use.is_compiled_in[1] && block.y != config.block.y) ||
           (use.is_compiled_in[2] && block.z != config.block.z) ||
           block.x > std::max(use.most_x.value_or(block.x), config.block.x);
  });
  if (count == 0) return;
  std::vector<Dim3>& blocks = default_code.blocks;
  if (std::ranges::count(blocks, config.block) == 0) blocks.push_back(config.block);
  default_code.has_hopeless_blocks = true;
  default_code.keeps_block = blocks.size() == 1;
  default_code.notes.push_back(
      fmt::format("{} not tried, since {}", counted(count, "block"),
                  std::ranges::count(use.is_compiled_in, true) > 0
                      ? "the kernel reads threadIdx without blockDim, so it assumes a fixed block size"
                      : fmt::format("the kernel's shared memory has room for {} threads along x", *use.most_x)));
}

bool is_automatic(const Spec& spec, std::string_view knob) { return find(spec.launch.knobs, knob) == nullptr; }

Problem reference_problem(Problem problem, const Config& default_config) {
  Spec& spec = problem.spec;
  const bool has_own_source = spec.reference->kernel.source != spec.kernel.source;
  spec.kernel = spec.reference->kernel;
  if (spec.reference->launch) spec.launch = *spec.reference->launch;
  spec.launch.knobs.clear();
  spec.default_block.clear();
  spec.defaults.clear();
  for (Rule& parameter : spec.parameters) {
    parameter.expression = Expression::constant({List{*find(default_config.parameters, parameter.name)}});
  }
  if (has_own_source && !spec.constants.empty()) {
    const KernelSource kernel_source = read_kernel_source(problem);
    std::erase_if(spec.constants, [&](const Argument& constant) {
      return find_mention(kernel_source.source, last_part(constant.name)).kind == Mention::Kind::none;
    });
  }
  return problem;
}

}  // namespace

Config first_config_to_compile(const Problem& problem) {
  if (const std::optional<std::string> error = arch_error(problem.device.arch)) refuse({}, "{}", *error);
  Config first = make_default_config(problem, problem.device.max_threads_per_block);
  // A compiler's account of clusters on a GPU without them is far less clear.
  if (!problem.spec.launch.cluster.empty()) {
    refuse_if(launch_error(problem.device, launch_of(problem, first)), problem, first, "the default");
  }
  return first;
}

Compiler compiler_for(const Problem& problem, CompilePool& pool, const Checkpoint& checkpoint) {
  const Config first = first_config_to_compile(problem);
  return {read_kernel_source(problem), problem, first, pool, checkpoint};
}

CodeFor code_from(Compiler& compiler, const Problem& problem, const Checkpoint& checkpoint) {
  return [&](const Config& config) { return wait_for(compiler.compile(problem, config), checkpoint); };
}

Compiled compile_default(const Problem& problem, const KernelSource& kernel_source, const CodeFor& code_for) {
  const Spec& spec = problem.spec;
  Config config = make_default_config(problem, problem.device.max_threads_per_block);
  Code code = code_or_refuse(problem, config, code_for);
  const int max_threads = thread_limit(problem, config, code, kernel_source);
  const std::optional<Dim3> required = code.resources.required_block;
  if (required && spec.launch.blocks.empty() && spec.default_block.empty()) {
    config.block = *required;
  } else if (config.block.volume() > max_threads) {
    config = make_default_config(problem, max_threads);
    code = code_or_refuse(problem, config, code_for);
  }
  // Only the code tells that a block needs more registers or shared memory than there are.
  if (resource_error(problem.device, launch_of(problem, config, code.resources), code.resources)) {
    Config nearest = make_default_config(problem, max_threads, code.resources);
    if (!required && nearest.block != config.block) {
      config = std::move(nearest);
      code = code_or_refuse(problem, config, code_for);
    }
  }
  return {std::move(config), std::move(code), max_threads};
}

DefaultCode compile_default_code(const Problem& problem, Compiler& compiler, const Checkpoint& checkpoint) {
  const Spec& spec = problem.spec;
  const auto [config, code, max_threads] =
      compile_default(problem, compiler.kernel_source(), code_from(compiler, problem, checkpoint));
  const std::optional<Dim3> required = code.resources.required_block;
  DefaultCode default_code{.candidate = launchable_or_refuse(problem, config, code, "the default")};
  const bool cooperates = code.threads_cooperate || spec.launch.shared_bytes;
  default_code.blocks = required ? std::vector{*required} : automatic_blocks(problem, max_threads, cooperates);
  default_code.block_use = code.block_use;
  leave_out_hopeless_blocks(problem, compiler.kernel_source(), default_code);
  default_code.derives_carveouts = is_automatic(spec, "carveout") && is_automatic(spec, "cache");
  default_code.derives_caps =
      is_automatic(spec, "max_registers") && compiler.kernel_source().method != CompileMethod::cubin;
  if (default_code.derives_caps && !config.max_registers && (code.has_register_cap || code.resources.max_threads)) {
    default_code.derives_caps = false;
    default_code.notes.push_back(
        fmt::format("the kernel's own {} stays in force; list launch.max_registers to override it",
                    code.resources.max_threads ? "__launch_bounds__" : "__maxnreg__ or register cap"));
  }
  return default_code;
}

Candidate ReferenceKernel::beside(const Problem& problem, const Candidate& default_candidate) {
  if (!problem.spec.reference) return default_candidate;
  const Problem own = reference_problem(problem, default_candidate.config);
  const Config config = problem.spec.reference->launch ? make_default_config(own, own.device.max_threads_per_block)
                                                       : Config{.parameters = default_candidate.config.parameters,
                                                                .block = default_candidate.config.block};
  if (!compiler_) compiler_.emplace(read_kernel_source(own), own, config, pool_, checkpoint_);
  return launchable_or_refuse(own, config, code_or_refuse(own, config, code_from(*compiler_, own, checkpoint_)),
                              "the reference");
}

}  // namespace lt
