#include "tuner/tune/audit/checks.hpp"

#include <algorithm>
#include <bit>

#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/tune/audit/evidence.hpp"

namespace lt {
namespace {

constexpr std::string_view bias_check = "bias";
constexpr std::string_view less_work_check = "less work";
constexpr std::string_view racecheck_check = "racecheck";

double threads_of(const Launch& launch) {
  return static_cast<double>(launch.grid.volume()) * static_cast<double>(launch.block.volume());
}

// Among the configs that have given the right output.
Config widest_block_with_code_of(const Trial& trial, const Trials& trials) {
  const Config* widest = &trial.config;
  for (const Trial& each : trials) {
    const bool has_run_right = each.ok() || (each.audit && each.audit->name == racecheck_check);
    if (has_run_right && each.code_hash == trial.code_hash && each.config.block.volume() > widest->block.volume())
      widest = &each.config;
  }
  return *widest;
}

std::string at_sizes_text(const Bindings& sizes) { return sizes.empty() ? "" : " at " + to_string(sizes); }

}  // namespace

Check Checks::of_case(const AuditCase& audit_case) {
  return {audit_case.name, [this, audit_case](const Trial& trial) { return runner_.compare(audit_case, trial.config); },
          audit_case.name};
}

Check Checks::other_data(const AuditCase& audit_case) {
  Check check = of_case(audit_case);
  if (!audit_case.ranges.empty()) check.advice = "if your data is never like that, give it a 'range'";
  return check;
}

Check Checks::unwritten_shared_memory(const AuditCase& audit_case) {
  Check check = of_case(audit_case);
  check.cause = "reads shared memory that it never wrote";
  check.is_excused_by_default = true;
  return check;
}

Check Checks::race(const Bindings& sizes) {
  // A long kernel outlasts the disturbance, so more launches show it nothing new.
  const int launches = recorder_.evaluator().best()->time_us() < 50'000 ? 12 : 4;
  Check check = of_case({.name = "with disturbed scheduling" + at_sizes_text(sizes),
                         .sizes = sizes,
                         .disturbance = {.scheduling_launches = launches},
                         .is_own_reference = !sizes.empty()});
  check.cause = "has a race";
  check.is_excused_by_default = true;
  return check;
}

std::optional<Check> Checks::whole_file(const Trial& winner) {
  const KernelSource& kernel_source = context_.compiler.kernel_source();
  const auto macros_of = [&](const Config& config) {
    const Variant variant =
        variant_of(kernel_source, space_.problem, {.parameters = config.parameters, .block = config.block});
    return wire::encode(variant.macros, variant.options);
  };
  if (!kernel_source.with_other_kernels || macros_of(winner.config) == macros_of(space_.default_config()))
    return std::nullopt;
  const auto compile = [this](const Config& config) {
    return context_.compiler.compile_other_kernels(space_.problem,
                                                   {.parameters = config.parameters, .block = config.block});
  };
  const std::string name = "with the file's other kernels";
  const auto winners_output =
      recorder_.audited(winner, name) == nullptr ? compile(winner.config) : ready_future(CompileOutput());
  const auto run = [=, this](const Trial& trial) {
    const Checkpoint& checkpoint = context_.listener.checkpoint;
    const CompileOutput output =
        wait_for(trial.config == winner.config ? winners_output : compile(trial.config), checkpoint);
    // They may need what NVRTC cannot do at all.
    return output.ok || !wait_for(compile(space_.default_config()), checkpoint).ok ? CheckResult()
                                                                                   : failed(first_error(output.log));
  };
  return Check{.name = name, .run = run, .cause = "keeps the file's other kernels from compiling"};
}

Check Checks::late_blocks(const Trial& winner) {
  // Long enough for the other blocks to finish. Few values, so that the cache has the compile next time.
  const auto delay_ns =
      std::bit_ceil(static_cast<std::uint64_t>(1000 * std::clamp(2 * winner.time_us(), 500.0, 30'000.0)));
  const auto compile = [this, delay_ns](const Config& config) {
    return context_.compiler.compile_with_delayed_blocks(space_.problem, config, delay_ns);
  };
  const std::string name = "when some blocks start late";
  const auto winners_cubin =
      recorder_.audited(winner, name) == nullptr ? compile(winner.config) : ready_future(std::string());
  const auto run = [=, this](const Trial& trial) {
    if (runner_.candidate_at({}, trial.config)->launch.grid.volume() == 1) return CheckResult();
    std::string cubin;
    try {
      cubin =
          wait_for(trial.config == winner.config ? winners_cubin : compile(trial.config), context_.listener.checkpoint);
    } catch (const Error& error) {
      if (error.cause() != Cause::bad_input) throw;
      return not_run(error.what());
    }
    if (cubin.empty()) return not_run("there is no PTX to change");
    return runner_.compare(
        {.name = name, .disturbance = {.scheduling_launches = 6}, .cubin = std::move(cubin), .is_own_reference = true},
        trial.config);
  };
  return {
      .name = name, .run = run, .condition = name, .cause = "has a race between blocks", .is_excused_by_default = true};
}

Check Checks::racecheck(const Bindings& sizes) {
  return {.name = std::string(racecheck_check),
          .run = [this, sizes](const Trial& trial) { return find_race_between_warps(trial, sizes); },
          .cause = "has a race, by compute-sanitizer's racecheck",
          .is_excused_by_default = true};
}

// Racecheck sees only races inside a block, and is slow, so it gets few blocks.
RacecheckReport Checks::run_racecheck(const Config& config, const Bindings& sizes, std::int64_t clusters) {
  std::optional<Candidate> candidate = runner_.candidate_at(sizes, config);
  if (!candidate) candidate = runner_.candidate_at({}, config);
  if (!candidate) return {.error = "was given code that no longer compiles"};
  Launch& launch = candidate->launch;
  const Dim3 cluster = launch.cluster.value_or(Dim3());
  launch.grid = {std::min(launch.grid.x, clusters * cluster.x), std::min(launch.grid.y, cluster.y),
                 std::min(launch.grid.z, cluster.z)};
  return context_.racecheck.run(*candidate, wait_for(context_.harness_cubin, context_.listener.checkpoint),
                                context_.listener.checkpoint);
}

CheckResult Checks::find_race_between_warps(const Trial& trial, const Bindings& sizes) {
  const RacecheckReport report = run_racecheck(trial.config, sizes, 2);
  if (report.error) return not_run(*report.error);
  if (const auto race = std::ranges::find_if(report.races, &SharedMemoryRace::is_between_warps);
      race != report.races.end())
    return failed(race->description());
  // The default's block is never judged by a wider one, since a race in the default excuses it in every config.
  const Dim3& block = trial.config.block;
  if (report.races.empty() || block.volume() <= space_.problem.device.warp_size ||
      block == space_.default_config().block)
    return {};

  // A race inside a warp seldom does harm. But where several warps read what one then writes, racecheck may report only
  // the writer's own warp. With two warps a block it did so in every launch, and with eight in hardly any.
  const RacecheckReport widest =
      run_racecheck(widest_block_with_code_of(trial, recorder_.evaluator().trials()), sizes, 8);
  if (widest.error) return not_run(*widest.error);
  for (const SharedMemoryRace& race : widest.races) {
    if (race.is_between_warps &&
        std::ranges::count(report.races, race.first_access, &SharedMemoryRace::first_access) > 0)
      return failed(race.description());
  }
  return {};
}

Check Checks::bias() {
  return {.name = std::string(bias_check),
          .run = [this](const Trial& trial) { return find_bias(trial.config); },
          .cause = "errs one way, as where terms are dropped",
          .advice = "if that is meant, set verify.rtol to four times the error"};
}

// One rounding can move a whole row one way. On other data it moves it the other way, where a dropped term does not.
CheckResult Checks::find_bias(const Config& config) {
  const Arguments& arguments = space_.default_code.candidate.arguments;
  const bool has_other_data = !random_buffers(arguments).empty();
  std::optional<Bias> first;
  for (std::uint64_t seed = 0; seed < (has_other_data ? 12U : 1U); ++seed) {
    CheckResult result = runner_.compare({.name = std::string(bias_check), .seed = seed}, config);
    // The other checks say what is at fault there.
    if (result.outcome != AuditOutcome::passed) return not_run(result.measurement.detail);
    const std::optional<Bias> bias = bias_in(result.measurement, arguments, space_.problem.spec.tolerance);
    if (seed == 0) first = bias;
    if (!bias || bias->direction != first->direction || (!has_other_data && !bias->is_certain)) return {};
  }
  return failed(fmt::format("{} by {:.2g}% on average", first->direction, 100 * first->share));
}

Check Checks::less_work() {
  return {
      .name = std::string(less_work_check),
      .run = [this](const Trial& trial) { return find_less_work(trial); },
      .cause = "does less work",
      .advice =
          R"(make the work follow a size, as with launch.threads, or set compare = "none" on a buffer that is scratch)"};
}

// The same code and arguments with the default's launch, where that has more threads than the candidate.
std::optional<Config> Checks::with_threads_restored(const Candidate& candidate) const {
  const Problem& problem = space_.problem;
  Config like_default = candidate.config;
  for (const auto& [name, value] : space_.default_config().parameters) {
    Config changed = like_default;
    assign(changed.parameters, name, value);
    if (context_.compiler.variant_key(problem, changed) == context_.compiler.variant_key(problem, like_default))
      like_default = changed;
  }
  like_default.block = space_.default_config().block;
  try {
    const Candidate other = candidate_of(problem, like_default, recorder_.evaluator().code_for(candidate.config));
    const bool drops_threads =
        threads_of(candidate.launch) <
            0.9 * std::min(threads_of(other.launch), threads_of(space_.default_code.candidate.launch)) &&
        std::ranges::equal(candidate.arguments.parameters, other.arguments.parameters, {}, &ArgumentBytes::bytes,
                           &ArgumentBytes::bytes);
    return drops_threads ? std::optional(like_default) : std::nullopt;
  } catch (const Error& error) {
    if (error.cause() != Cause::bad_input) throw;
    return std::nullopt;
  }
}

CheckResult Checks::find_less_work(const Trial& trial) {
  const Candidate candidate = *runner_.candidate_at({}, trial.config);
  const Candidate& baseline = space_.default_code.candidate;
  const Candidate reference = context_.reference.beside(space_.problem, baseline);
  if (auto shortened = shortened_output(candidate, reference, recorder_.own_reference().outputs))
    return failed(*shortened);

  // Fewer samples give nearly the same mean, which passes only because the spec's tolerance is wide.
  const Tolerance& stated = space_.problem.spec.tolerance;
  const Trial& default_trial = *recorder_.evaluator().find(baseline.config);
  const std::optional<Config> fuller =
      (stated.rtol || stated.atol) && default_trial.ok() ? with_threads_restored(candidate) : std::nullopt;
  if (!fuller) return {};
  // Its other parameters may explain a difference from the default.
  const std::string name(less_work_check);
  const CheckResult compared = runner_.compare(
      {.name = name, .truth = block_follows_parameters(space_.problem.spec) ? baseline.config : *fuller}, trial.config);
  if (compared.outcome != AuditOutcome::failed &&
      (compared.outcome != AuditOutcome::passed ||
       !differs_beyond_rounding(compared.measurement, runner_.jitter_reference(name), candidate.arguments)))
    return {};
  const double share = threads_of(candidate.launch) / threads_of(baseline.launch);
  Dim3 grid = baseline.launch.grid;
  const std::int64_t step = baseline.launch.cluster.value_or(Dim3()).x;
  const std::int64_t steps = grid.x / step;
  grid.x = std::llround(share * static_cast<double>(steps)) * step;
  const std::optional<double> thinned_us =
      grid.x > 0 ? runner_.time_default_us(name, grid) : share * default_trial.time_us();
  if (!thinned_us || !gains_by_less_work(trial.time_us(), default_trial.time_us(), *thinned_us)) return {};
  return failed(fmt::format(
      "it launches {} of the default's threads, its output differs, and with as few threads the default takes {}",
      percent_text(100 * share), time_text(*thinned_us)));
}

}  // namespace lt
