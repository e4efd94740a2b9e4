#include "tuner/tune/tune.hpp"

#include <algorithm>
#include <set>

#include "drivers/system/mpi_job.hpp"
#include "tuner/formats/journal_file.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/measure/bench.hpp"
#include "tuner/measure/counters/counters.hpp"
#include "tuner/model/spec/live_arguments.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/tune/context.hpp"
#include "tuner/tune/hints.hpp"
#include "tuner/tune/range/range_problems.hpp"
#include "tuner/tune/range/tune_range.hpp"
#include "tuner/tune/search.hpp"
#include "tuner/workers/worker_bench.hpp"

namespace lt {
namespace {

// Every set of sizes would say the same things again.
Listener saying_each_thing_once(Listener listener) {
  const auto said = std::make_shared<std::set<std::string>>();
  for (auto* speak : {&listener.note, &listener.warn}) {
    *speak = [said, aloud = *speak](const std::string& text) {
      if (said->insert(text).second) aloud(text);
    };
  }
  return listener;
}

PoolOptions pool_options(const TuneOptions& options) {
  PoolOptions pool = options.compiling;
  if (options.mpi_job == nullptr || options.mpi_job->size() == 1) return pool;
  pool.hosts.clear();
  for (int rank = 1; rank < options.mpi_job->size(); ++rank) pool.hosts.push_back({options.mpi_job, rank});
  return pool;
}

// Asking what GPUs there are starts the driver once more, so a run on one GPU of this machine does not.
std::vector<std::vector<GpuSlot>> find_gpu_slots(const TuneOptions& options, const Checkpoint& checkpoint) {
  const bool is_plain = options.mpi_job == nullptr && options.devices && options.devices->size() == 1;
  if (is_plain) return {{{.index = options.devices->front()}}};
  const std::vector<HostInfo> hosts = ask_hosts(options.measuring_worker, options.mpi_job, !options.replay, checkpoint);
  return options.replay ? std::vector<std::vector<GpuSlot>>(1)
                        : slots_by_model(hosts, options.mpi_job, options.devices);
}

std::unique_ptr<Bench> open_bench(const TuneOptions& options, const std::vector<GpuSlot>& slots,
                                  const Checkpoint& checkpoint, OnLikelyArch on_likely_arch) {
  if (options.replay)
    return make_replay_bench(parse_journal(MappedFile(*options.replay).bytes(), *options.replay), *options.replay);
  if (options.measuring_worker.empty()) return make_local_bench(slots.front().index);
  if (slots.size() == 1)
    return make_worker_bench(options.measuring_worker, slots.front(), checkpoint, std::move(on_likely_arch));
  return make_multi_gpu_bench(options.measuring_worker, slots, checkpoint);
}

// It needs a second process, on a GPU of this machine.
Racecheck racecheck_for(const TuneOptions& options, const std::vector<GpuSlot>& slots) {
  const auto local = std::ranges::find(slots, 0, [](const GpuSlot& slot) { return slot.host.rank; });
  if (options.replay || options.measuring_worker.empty() || local == slots.end()) return {std::nullopt, {}, 0};
  Command worker = options.measuring_worker;
  worker.back() = "racecheck";
  return {find_compute_sanitizer(), worker, local->index};
}

// An even share of the time that is left.
Clock::time_point deadline_for(const TuneOptions& options, Clock::time_point start, std::size_t problems_left) {
  constexpr double longest_s = 1e8;
  const Seconds left = Seconds(std::min(options.time_limit_s.value_or(longest_s), longest_s)) - (Clock::now() - start);
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(left / static_cast<double>(problems_left));
}

// What the GPU models of one `tune` share.
struct TuneSession {
  const TuneOptions& options;
  const Listener& listener;
  CompilePool& pool;
  ResultStore& store;
  TuneReport& report;
  Clock::time_point start;
  std::size_t& problems_left;
  const std::vector<Recording>& warm_starts;  // one for each set of sizes, or none
};

// The driver takes a fifth of a second to start, and most compiles need to know only the architecture.
void compile_before_driver(Compiler& compiler, Problem problem, int arch, const Recording& hints,
                           const TuneSession& session) {
  const TuneOptions& options = session.options;
  if (options.live) return;  // its lengths are not set yet
  try {
    problem.device = nearest_typical_device(arch);
    const Config first = first_config_to_compile(problem);
    const KernelSource kernel_source = read_kernel_source(problem);
    if (options.fresh ||
        std::ranges::count(session.store.earlier_runs(), kernel_source.fingerprint, &Run::fingerprint) == 0)
      compiler.start(kernel_source, problem, first, first_configs(problem, first, options, hints));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if it holds for the real GPU too, it is reported then
  }
}

// The bench gets ready meanwhile, unless the run resumes another and may have nothing to measure.
void compile_first_configs(Compiler& compiler, const Problem& problem, Bench& bench, const Recording& hints,
                           const TuneSession& session) {
  const TuneOptions& options = session.options;
  const Config first = first_config_to_compile(problem);
  const KernelSource kernel_source = read_kernel_source(problem);
  const auto is_resumed = [&](const Run& run) {
    return run.fingerprint == kernel_source.fingerprint && same_gpu_and_sizes(run, problem);
  };
  std::vector<Config> likely;
  if (options.fresh || std::ranges::none_of(session.store.earlier_runs(), is_resumed)) {
    if (options.metrics != CountWhich::none) bench.expect_counting(problem.spec.metrics);
    likely = first_configs(problem, first, options, hints);
  }
  if (!likely.empty()) bench.expect_crashes();
  compiler.start(kernel_source, problem, first, likely);
  compiler.wait_for_method(session.listener.checkpoint);
}

// Without a warm start, each problem's trials are the next one's hints.
void tune_model(std::vector<Problem> problems, const std::vector<GpuSlot>& slots, Recording& hints,
                const TuneSession& session) {
  const auto& [options, listener, pool, store, report, start, problems_left, warm_starts] = session;
  const auto hints_at = [&](std::size_t index) -> const Recording& {
    return warm_starts.empty() ? hints : warm_starts[index];
  };
  Compiler compiler(pool);
  const std::unique_ptr<Bench> bench = charged_to(report.spent.startup_s, [&] {
    return open_bench(options, slots, listener.checkpoint,
                      [&](int arch) { compile_before_driver(compiler, problems.front(), arch, hints_at(0), session); });
  });
  const std::shared_future<std::string> harness_cubin = compile_harness(bench->gpu(), pool);
  check_metrics(problems.front().spec, bench->gpu().device.arch);  // without CUPTI, counting will say so
  for (Problem& problem : problems) {
    problem.device = bench->gpu().device;
    problem.live = options.live;
    if (options.live) set_lengths(problem, options.live->lengths);
    // Refuses sizes that have no config, before any time goes into the others.
    require_a_default(problem);
  }
  charged_to(report.spent.compile_s,
             [&] { compile_first_configs(compiler, problems.front(), *bench, hints_at(0), session); });
  std::ranges::for_each(compiler.kernel_source().notes, listener.note);
  std::ranges::for_each(compiler.kernel_source().warnings, listener.warn);
  ReferenceKernel reference(pool, listener.checkpoint);
  Racecheck racecheck = racecheck_for(options, slots);
  TuneContext context{options, listener, compiler, reference, *bench, racecheck, harness_cubin, store, report.spent};

  std::size_t refused = 0;
  for (std::size_t index = 0; index < problems.size(); ++index) {
    const Problem& problem = problems[index];
    const Clock::time_point deadline = deadline_for(options, start, problems_left--);
    context.has_more_problems = index + 1 < problems.size();
    try {
      if (problem.spec.size_ranges.empty()) {
        report.problems.push_back(tune_problem(problem, context, hints_at(index), deadline));
      } else {
        tune_range(problem, context, deadline, report);
      }
    } catch (const Error& error) {
      // Sizes that do not fit the GPU, say, must not cost the others. What refuses them all is the spec's fault.
      if (error.cause() != Cause::bad_input || ++refused == problems.size()) throw;
      report.problems.push_back({.problem = problem, .failure = error.what()});
    }
    if (report.problems.back().best && problems_left > 0) hints = recording_of(report.problems.back().trials);
  }
}

}  // namespace

TuneReport tune(const Spec& written, const TuneOptions& options, const Listener& outer_listener) {
  const Clock::time_point start = Clock::now();
  const Listener listener = saying_each_thing_once(outer_listener);

  // Whatever can be refused without a GPU is refused first.
  const Spec spec = with_options(written, options);
  std::ranges::for_each(spec.warnings, listener.warn);
  require_cuda(spec.kernel);
  make_strategy(options.strategy, Space({}, {}), {.budget = 1});
  std::vector<Problem> problems;
  for (const Bindings& sizes : expand_sizes(spec, options.sizes)) problems.push_back(load_problem(spec, sizes, {}));
  // The file may be this run's own result or journal, so it is read before anything is written.
  std::vector<Recording> warm_starts;
  for (const Problem& problem : problems) {
    if (options.warm_start) warm_starts.push_back(read_recording(*options.warm_start, problem.sizes));
  }
  ResultStore store(spec, options.result);

  TuneReport report;
  CompilePool pool(pool_options(options));
  report.spent.startup_s = Seconds(Clock::now() - start).count();
  const std::vector<std::vector<GpuSlot>> models =
      charged_to(report.spent.startup_s, [&] { return find_gpu_slots(options, listener.checkpoint); });
  std::size_t problems_left = models.size() * problems.size();
  const TuneSession session{options, listener, pool, store, report, start, problems_left, warm_starts};
  Recording hints;
  for (const std::vector<GpuSlot>& slots : models) tune_model(problems, slots, hints, session);
  report.compiles = pool.counts();
  if (report.compiles.unstored > 0) {
    listener.warn(fmt::format("cannot write to {}, so compiles are not cached; set LAUNCHTUNE_CACHE_DIR",
                              options.compiling.cache_folder.string()));
  }
  report.elapsed_s = Seconds(Clock::now() - start).count();
  return report;
}

}  // namespace lt
