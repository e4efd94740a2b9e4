#include "drivers/cuda/nvml.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/flags.hpp"
#include "tuner/plugin/plan/variables.hpp"
#include "tuner/program/sweep/run_job.hpp"
#include "tuner/workers/racecheck.hpp"
#include "tuner/workers/worker_bench.hpp"

namespace lt::cli {
namespace {

void add_sizes(CLI::App& app, std::vector<std::string>& sizes) {
  // One at a time, since CLI11 would otherwise take the spec's path for another size.
  app.add_option_function<std::string>(
         "--size", [&sizes](const std::string& size) { sizes.push_back(size); },
         "Replace one of the spec's sizes, as in n=2**20; may be repeated")
      ->trigger_on_parse();
}

void add_arch(CLI::App& app, std::string& arch) {
  app.add_option("--arch", arch, "GPU architecture")->capture_default_str();
}

void add_search(CLI::App& app, std::string& strategy, std::optional<std::size_t>& budget, auto& warm_start) {
  add_strategy(app, strategy);
  app.add_option("--budget", budget,
                 "How many configs to try (default: stop when further trials are unlikely to find a faster one)")
      ->check(from(1));
  add_path(app, "--warm-start", warm_start,
           "Start the search from the best configs in another run's result, journal or recording");
}

void add_goal(CLI::App& app, Goal& goal) {
  app.add_option_function<std::string>(
         "--objective", [&goal](const std::string& word) { goal.objective = enum_from_name<Objective>(word); },
         "What to minimise; with both, the result keeps the Pareto front (default: time)")
      ->check([](const std::string& word) {
        return enum_from_name<Objective>(word) ? "" : "give 'time', 'energy' or 'time,energy', not " + in_quotes(word);
      })
      ->type_name("time|energy|time,energy");
  app.add_option(
      "--max-loss", goal.max_loss,
      "For a range of sizes: by how many percent the chosen configs may be slower than the best (default: 5)");
  app.add_option("--max-configs", goal.max_configs, "For a range of sizes: how many configs may be chosen");
}

void add_init(CLI::App& program) {
  const auto [app, command] =
      add<InitCommand>(program, "init", "Write a spec from a kernel's signature and its launch; needs no GPU",
                       "init saxpy.cu -o saxpy.toml");
  add_required_path(app, "source", command.source, "The .cu file");
  app.add_option("--kernel", command.kernel, "The kernel to write a spec for, if the file has several");
  add_path(app, "-o,--output", command.output, "Where to write the spec (default: standard output)");
  add_include(app, command.include);
  app.add_flag("--force", command.force, "Replace the spec if it exists");
}

void add_tune(CLI::App& program) {
  const auto [app, command] = add<TuneCommand>(program, "tune", "Find the fastest correct launch of a kernel",
                                               "tune saxpy.toml --time-limit 60");
  launchtune::Options& options = command.options;
  add_required_path(app, "spec", command.spec, "The TOML file that describes the kernel");
  add_path(app, "-o,--output", options.result, "Where to write the result (default: NAME.tuned.toml beside the spec)");
  add_search(app, options.strategy, options.budget, options.warm_start);
  app.add_option("--time-limit", options.time_limit_s,
                 "Stop searching after this many seconds; the fastest configs are then timed again")
      ->check(seconds_above_zero);
  app.add_option("--seed", options.seed, "Seed of the search")->check(CLI::NonNegativeNumber.description(""));
  app.add_option("-j,--jobs", options.jobs, "How many compiles to run at once (default: one for each core)")
      ->check(from(1, 4096));
  app.add_option("--device", command.devices,
                 "Which GPUs to use, by their numbers in `launchtune devices`: 0 (the default), 0,2 or all");
  app.add_flag("--mpi", command.mpi, "Share the work among the ranks that mpirun started");
  add_sizes(app, command.sizes);
  app.add_option_function<std::string>(
         "--metrics",
         [&options](const std::string& word) {
           options.metrics = static_cast<launchtune::Metrics>(*enum_from_name<CountWhich>(word));
         },
         "Which configs to read hardware counters for (default: winner, which also covers the other finalists and the "
         "baselines)")
      ->check(CLI::IsMember(all_enum_names<CountWhich>()));
  add_goal(app, command.goal);
  app.add_flag("--rewrite", command.rewrite, "Also try rewrites of the kernel's PTX");
  app.add_flag("--fresh", options.fresh, "Measure every config again instead of reusing the trials of earlier runs");
  add_path(app, "--replay", options.replay, "Take timings from this journal instead of a GPU");
}

void add_header(CLI::App& program) {
  const auto [app, command] =
      add<HeaderCommand>(program, "header", "Turn a result into a header for your build; needs no GPU",
                         "header saxpy.tuned.toml -o saxpy_tuned.hpp --embed");
  add_required_path(app, "result", command.result, "The .tuned.toml file that `tune` or `sweep` wrote");
  add_path(app, "-o,--output", command.output, "Where to write the header (default: standard output)");
  app.add_flag("--embed", command.embed,
               "Embed the machine code that was measured, with a typed function that launches it");
  app.add_option("--language", command.language, "The language of the header")
      ->capture_default_str()
      ->check(CLI::IsMember({"cpp", "fortran"}));
  app.add_option("--prefer", command.prefer, "Which end of a Pareto front to take (default: the result's winner)")
      ->check(CLI::IsMember({"time", "energy"}));
  app.add_option("--namespace", command.name_space, "The namespace (default: tuned::KERNEL)");
  app.add_option("--macros", command.macros, "Also define this architecture's compile-time parameters as macros")
      ->type_name("ARCH");
  app.add_flag("--allow-stale", command.allow_stale,
               "Keep entries that were tuned before the code or the spec changed");
  add_path(app, "--depfile", command.depfile,
           "Write a dependency file for Make or Ninja that lists the files that were read");
  app.get_option("--depfile")->needs("--output");
}

void add_check(CLI::App& program) {
  const auto [app, command] =
      add<CheckCommand>(program, "check", "Validate a spec, count its configs and compile its default; needs no GPU",
                        "check saxpy.toml --arch sm_80");
  add_required_path(app, "spec", command.spec, "The TOML file that describes the kernel");
  add_arch(app, command.arch);
  add_sizes(app, command.sizes);
  add_path(app, "--dump", command.dump, "Write the default's PTX, cubin and SASS to this folder");
  app.add_flag("--no-compile", command.no_compile,
               "Only validate the spec and count its configs; the source file need not exist")
      ->excludes("--dump");
}

void add_occupancy(CLI::App& program) {
  const auto [app, command] =
      add<OccupancyCommand>(program, "occupancy", "Work out theoretical occupancy and what limits it; needs no GPU",
                            "occupancy --arch sm_90 --block 256 --registers 64");
  add_path(app, "spec", command.spec, "A spec; its default config supplies any value that the options leave out");
  add_arch(app, command.arch);
  app.add_option("--block", command.block, "Threads in a block, as 256 or 32x8");
  app.add_option("--registers", command.registers, "Registers for each thread")->check(from(0, 255));
  app.add_option("--shared-bytes", command.shared_bytes, "Shared memory for each block, static and dynamic")
      ->check(from(0));
  app.add_option("--carveout", command.carveout,
                 "The shared memory carve-out, as a percentage of the most that an SM can have")
      ->check(from(0, 100));
}

void add_report(CLI::App& program) {
  const auto [app, command] = add<ReportCommand>(program, "report", "Explain a result in one HTML page; needs no GPU",
                                                 "report saxpy.tuned.toml -o saxpy.html");
  add_required_path(app, "result", command.result,
                    "A result (.tuned.toml), a journal (.trials.jsonl) or a plan's folder");
  add_required_path(app, "-o,--output", command.output, "Where to write the HTML page");
}

void add_replay(CLI::App& program) {
  const auto [app, command] =
      add<ReplayCommand>(program, "replay", "Score a strategy on an exhaustive recording; needs no GPU",
                         "replay sgemm.trials.jsonl --budget 100 --seeds 20");
  add_required_path(app, "file", command.recording, "A journal, or a CSV recording");
  add_search(app, command.strategy, command.budget, command.warm_start);
  app.add_option("--seeds", command.seeds, "How many searches to run, each with its own seed")
      ->capture_default_str()
      ->check(from(1));
  app.add_option("--seed", command.first_seed, "Seed of the first run")->check(CLI::NonNegativeNumber.description(""));
  app.add_option("-j,--jobs", command.jobs, "How many configs the search may propose before it sees their times")
      ->capture_default_str()
      ->check(from(1, 4096));
}

void add_import(CLI::App& program) {
  const auto [app, command] = add<ImportCommand>(
      program, "import", "Turn another tuner's problem or results into a spec or a journal; needs no GPU",
      "import gemm.t1.json -o gemm.toml");
  add_required_path(app, "file", command.file, "A T1 problem, T4 results or a Kernel Tuner cache; it may be gzipped");
  add_required_path(app, "-o,--output", command.output, "Where to write the spec or the journal");
  app.add_flag("--force", command.force, "Replace the output if it exists");
}

void add_export(CLI::App& program) {
  const auto [app, command] =
      add<ExportCommand>(program, "export", "Write the trials behind a result as T4 or CSV; needs no GPU",
                         "export saxpy.tuned.toml --format csv -o saxpy.csv");
  add_required_path(app, "result", command.file, "A result (.tuned.toml) or a journal (.trials.jsonl)");
  app.add_option("--format", command.format, "What to write")->check(CLI::IsMember({"t4", "csv"}))->required();
  add_required_path(app, "-o,--output", command.output, "The file to write");
}

void add_merge(CLI::App& program) {
  const auto [app, command] =
      add<MergeCommand>(program, "merge", "Merge two versions of a result, entry by entry; needs no GPU",
                        "merge base.tuned.toml ours.tuned.toml theirs.tuned.toml\n\nFor git to call it:\n"
                        "  git config merge.launchtune.driver 'launchtune merge %O %A %B'\n"
                        "  echo '*.tuned.toml merge=launchtune' >> .gitattributes\n"
                        "  git checkout --merge FILE    # if a merge has already stopped at FILE");
  add_required_path(app, "base", command.base, "The common ancestor of the two versions");
  add_required_path(app, "ours", command.ours, "Our version; the merged result replaces this file");
  add_required_path(app, "theirs", command.theirs, "Their version");
}

bool runs_a_program(std::string_view command) {
  return command == "scan" || command == "capture" || command == "optimize" || command == "run" || command == "sweep";
}

// CLI11 never sees the program's words, so its usage line lacks them.
class UsageWithProgram : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* app, std::string name) const override {
    return replace_all(CLI::Formatter::make_usage(app, std::move(name)), "\n", " -- PROGRAM [ARGS...]\n");
  }
};

// Takes the words after "--" off the command line. CLI11 would split one that looks like a list, such as "[1,2]".
Command take_program_words(int& argc, char** argv) {
  const Command words(argv, argv + argc);
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.end() || !runs_a_program(words[1])) return {};
  argc = static_cast<int>(dashes - words.begin());
  return {dashes + 1, words.end()};
}

const CLI::App& chosen_command(const CLI::App& program) {
  return program.get_subcommands().empty() ? program : *program.get_subcommands().front();
}

[[noreturn]] void refuse_extra_word(const CLI::App& program) {
  const CLI::App& app = chosen_command(program);
  const std::string word = program.remaining(/*recurse=*/true).front();
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  std::string advice = did_you_mean(word, known);
  if (advice.empty())
    advice = runs_a_program(app.get_name()) ? "; put -- before the program" : "; --help lists the commands and options";
  refuse({}, "'{}' is not expected here{}", word, advice);
}

void serve(std::string_view kind) {
  Channel channel = channel_to_parent();
  if (kind == "compile") {
    serve_compiles(channel);
  } else if (kind == "racecheck") {
    serve_racecheck(channel);
  } else if (kind == "run") {
    sweep::serve_run(channel);
  } else if (kind == "about") {
    serve_host_info(channel);
  } else {
    // A context with the usual eight work queues takes nearly twice as long to make and to destroy.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", 0);
    setenv("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "1", 0);
    serve_bench(channel, make_local_bench, nvml_common_arch);
  }
}

int dispatch(int argc, char** argv) {
  if (argc > 2 && std::string_view(argv[1]) == "worker") {
    if (argc == 4) use_toolkit_of(argv[2]);
    unsetenv(plugin::plan_variable);  // else it would swap the very kernel that it measures
    return serve(argv[argc - 1]), 0;
  }

  CLI::App program("Finds the fastest correct way to launch a CUDA kernel, or all the kernels of a program.",
                   "launchtune");
  program.set_version_flag("--version", "launchtune " LAUNCHTUNE_VERSION);
  program.require_subcommand(0, 1);
  program.footer(
      "Exit status: 0 done, 1 no correct config or a failed run, 2 bad input, 3 no usable GPU, 130 interrupted.");
  const Command trace = take_program_words(argc, argv);
  add_optimize(program, trace);
  add_run(program, trace);
  add_sweep(program, trace);
  add_init(program);
  add_check(program);
  add_tune(program);
  add_header(program);
  add_report(program);
  add_occupancy(program);
  add<DevicesCommand>(program, "devices", "List the GPUs and their limits", "devices --json");
  add_replay(program);
  add_import(program);
  add_export(program);
  add_merge(program);
  add_scan(program, trace);
  add_capture(program, trace);
  for (CLI::App* app : program.get_subcommands([](const CLI::App* each) { return runs_a_program(each->get_name()); }))
    app->formatter(std::make_shared<UsageWithProgram>());
  try {
    program.parse(argc, argv);
    if (program.get_subcommands().empty()) throw Error(Cause::bad_input, "no command was given\n\n" + program.help());
  } catch (const CLI::ExtrasError&) {
    refuse_extra_word(program);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return program.exit(error);
    const CLI::App& app = chosen_command(program);
    refuse({}, "{}\n{}\n'{} --help' lists the options.", error.what(), &app != &program ? app.get_footer() : "",
           &app != &program ? "launchtune " + app.get_name() : "launchtune");
  }
  return 0;
}

}  // namespace
}  // namespace lt::cli

int main(int argc, char** argv) {
  try {
    return lt::cli::dispatch(argc, argv);
  } catch (const lt::Error& error) {
    lt::cli::say("launchtune", error.what());
    return static_cast<int>(error.cause());
  } catch (const launchtune::Error& error) {
    lt::cli::say("launchtune", error.what());
    return static_cast<int>(error.cause());
  } catch (const std::exception& error) {
    lt::cli::say("launchtune", error.what());
    return static_cast<int>(lt::Cause::failed);
  }
}
