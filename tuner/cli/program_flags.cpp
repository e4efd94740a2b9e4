#include "drivers/system/text.hpp"
#include "tuner/cli/flags.hpp"

namespace lt::cli {

void add_sweep(CLI::App& program, const Command& words) {
  const auto [app, command] =
      add<SweepCommand>(program, "sweep", "Tune the program after -- by building and running it again and again",
                        "sweep -p TILE=8,16,32 --build 'make TILE={TILE}' --verify copies -- ./solver");
  // One at a time, since CLI11 would split a value that looks like a list.
  const auto add_repeated = [&app = app](const char* flag, std::vector<std::string>& all, const char* help) {
    app.add_option_function<std::string>(
           flag, [&all](const std::string& each) { all.push_back(each); }, help)
        ->trigger_on_parse();
  };
  add_path(app, "settings", command.settings, "A TOML file that holds these settings, instead of the options");
  add_repeated("-p,--parameter", command.parameters,
               "A parameter and the values to try, as NAME=1,2,4 or NAME=EXPRESSION; may be repeated");
  add_repeated("--default", command.defaults,
               "The value that you use today, as NAME=VALUE; its output counts as correct (default: the first value); "
               "may be repeated");
  add_repeated("--where", command.where, "A condition that a config must meet; may be repeated");
  app.add_option(
      "--build", command.build,
      "The shell command that builds the program; {NAME} stands for a parameter's value and {dir} for a fresh folder");
  app.add_option("--measure", command.measure,
                 "What to measure: kernels (GPU time, the default), wall (wall time), or a regular expression that "
                 "matches a number that the program prints");
  app.add_option("--kernel", command.kernel, "Count only the kernels of this name");
  app.add_flag("--maximize", command.maximize, "Seek the largest printed number instead of the smallest");
  app.add_option("--verify", command.verify,
                 "Which output to compare with the default's: copies (data copied from the GPU), stdout, or a file "
                 "that the program writes");
  app.add_option("--rtol", command.rtol, "The relative tolerance for comparing numbers (default: 1e-4)");
  app.add_option("--atol", command.atol, "The absolute tolerance for comparing numbers (default: 0)");
  app.add_option("--timeout", command.timeout_s,
                 "The most seconds that one run may take (default: ten times as long as the default config takes, and "
                 "at least 5)");
  add_path(app, "-o,--output", command.output,
           "Where to write the result (default: sweep.tuned.toml, or beside the settings file)");
  add_strategy(app, command.strategy);
  app.add_option("--budget", command.budget, "How many configs to try")->check(from(1));
  app.add_option("--time-limit", command.time_limit_s,
                 "Stop searching after this many seconds; the fastest configs are then timed again")
      ->check(seconds_above_zero);
  app.add_option("--seed", command.seed, "Seed of the search")->check(CLI::NonNegativeNumber.description(""));
  app.add_option("-j,--jobs", command.jobs,
                 "How many builds to run at once, if the build command uses {dir} (default: one for each core)")
      ->check(from(1, 4096));
  app.add_flag("--fresh", command.fresh, "Measure every config again instead of reusing the trials of earlier runs");
  command.program = words;
}

void add_scan(CLI::App& program, const Command& words) {
  const auto [app, command] = add<ScanCommand>(
      program, "scan", "Run the program after -- and list its kernels by GPU time", "scan -- ./solver input.dat");
  add_path(app, "-o,--output", command.output,
           "Where to write the list (default: standard output, after the program's own)");
  command.program = words;
}

void add_capture(CLI::App& program, const Command& words) {
  const auto [app, command] =
      add<CaptureCommand>(program, "capture", "Run the program after -- and save one launch as a spec",
                          "capture --kernel spmv --source solver.cu -o spmv -- ./solver");
  app.add_option("--kernel", command.kernel,
                 "The kernel to capture: its name, some words of its name, or its mangled symbol")
      ->required();
  app.add_option("--launch", command.launch, "Which launch of the kernel to capture, counting from 1")
      ->capture_default_str()
      ->check(from(1));
  add_path(app, "--source", command.source,
           "The .cu file that defines the kernel (default: take the program's PTX or machine code)");
  add_include(app, command.include);
  app.add_option("--options", command.options, "The flags that nvcc built the source with, as one quoted string")
      ->type_name("FLAGS");
  add_path(app, "--compile-commands", command.compile_commands,
           "The build's compile_commands.json (default: look for one)");
  add_required_path(app, "-o,--output", command.output, "A new or empty folder for the spec and its data");
  app.add_option("--max-size", command.max_bytes, "The most data to save, as in 500MiB (default: 16GiB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(from(1, INT64_MAX / 2))
      ->type_name("SIZE");
  command.program = words;
}

void add_optimize(CLI::App& program, const Command& words) {
  const auto [app, command] =
      add<OptimizeCommand>(program, "optimize", "Tune the kernels of the program after --, and write a plan",
                           "optimize -o plan -- ./solver input.dat");
  add_required_path(app, "-o,--output", command.output,
                    "The folder for the plan; if it already holds a plan, that plan is extended");
  app.add_option("--kernel", command.kernel,
                 "Tune only the kernels of this name (default: those that take 95% of the time)");
  app.add_flag("--overlap-launches", command.overlap_launches,
               "Also try to launch each kernel while the one before it still runs (sm_90 and later)");
  app.add_option(
         "--time-limit", command.time_limit_s,
         "The time limit for the whole command, in seconds (default: 240, or more for a program that runs long)")
      ->check(CLI::Range(1e-3, 1e8).description(""));
  command.program = words;
}

void add_run(CLI::App& program, const Command& words) {
  const auto [app, command] = add<RunCommand>(program, "run", "Run the program after -- with a plan's faster kernels",
                                              "run plan -- ./solver other.dat");
  add_required_path(app, "plan", command.plan, "The folder that `optimize` wrote");
  app.add_flag("--stats", command.stats, "Say how many launches were swapped, and why the others were not")
      ->excludes(app.add_flag("--env", command.env,
                              "Print the environment variables that apply the plan, instead of running a program"));
  command.program = words;
}

}  // namespace lt::cli
