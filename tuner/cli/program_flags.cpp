#include "drivers/system/text.hpp"
#include "tuner/cli/flags.hpp"
#include "tuner/search/strategy.hpp"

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
  add_path(app, "settings", command.settings, "A TOML file with the same settings");
  add_repeated("-p,--parameter", command.parameters, "NAME=1,2,4 or NAME=EXPRESSION; may be repeated");
  add_repeated("--default", command.defaults,
               "NAME=VALUE, which gives the truth (default: each first value); may be repeated");
  add_repeated("--where", command.where, "A condition that a config must meet; may be repeated");
  app.add_option("--build", command.build, "A shell command, in which {NAME} is a parameter and {dir} a fresh folder");
  app.add_option("--measure", command.measure,
                 "kernels (the default), wall, or a regular expression for a printed figure");
  app.add_option("--kernel", command.kernel, "Count only the kernels of this name");
  app.add_flag("--maximize", command.maximize, "A larger figure is better");
  app.add_option("--verify", command.verify, "copies, stdout, or a file that the program writes");
  app.add_option("--rtol", command.rtol, "The relative tolerance of numbers (default: 1e-4)");
  app.add_option("--atol", command.atol, "Their absolute tolerance (default: 0)");
  app.add_option("--timeout", command.timeout_s,
                 "Seconds for one run (default: ten times the default's, and at least 5)");
  add_path(app, "-o,--output", command.output, "The result (default: sweep.tuned.toml, or beside the settings)");
  app.add_option("--strategy", command.strategy, join(strategy_names(), ", "))->capture_default_str();
  app.add_option("--budget", command.budget, "How many configs to try")->check(from(1));
  app.add_option("--time-limit", command.time_limit_s, "Seconds to search for; the final round follows")
      ->check(seconds_above_zero);
  app.add_option("--seed", command.seed, "Seed of the search")->check(CLI::NonNegativeNumber.description(""));
  app.add_option("-j,--jobs", command.jobs, "Builds at a time, with {dir} (default: one for each core)")
      ->check(from(1, 4096));
  app.add_flag("--fresh", command.fresh, "Measure again what the journal already holds");
  command.program = words;
}

void add_scan(CLI::App& program, const Command& words) {
  const auto [app, command] = add<ScanCommand>(
      program, "scan", "Run the program after -- and list its kernels by GPU time", "scan -- ./solver input.dat");
  add_path(app, "-o,--output", command.output, "The list (default: standard output, after the program's own)");
  command.program = words;
}

void add_capture(CLI::App& program, const Command& words) {
  const auto [app, command] =
      add<CaptureCommand>(program, "capture", "Run the program after -- and save one launch as a spec",
                          "capture --kernel spmv --source solver.cu -o spmv -- ./solver");
  app.add_option("--kernel", command.kernel, "Its name, some words of that, or its symbol")->required();
  app.add_option("--launch", command.launch, "Which of its launches")->capture_default_str()->check(from(1));
  add_path(app, "--source", command.source, "Its .cu file (default: take the program's PTX or machine code)");
  add_include(app, command.include);
  app.add_option("--options", command.options, "The flags that nvcc built the source with, as one text")
      ->type_name("FLAGS");
  add_path(app, "--compile-commands", command.compile_commands,
           "The build's compile_commands.json (default: look for one)");
  add_required_path(app, "-o,--output", command.output, "A new folder");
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
  add_required_path(app, "-o,--output", command.output, "The plan's folder, which is made or added to");
  app.add_option("--kernel", command.kernel,
                 "Only the kernels of this name (default: those that take 95% of the time)");
  app.add_option("--time-limit", command.time_limit_s,
                 "Seconds for the whole command (default: 240, or more for a program that runs long)")
      ->check(CLI::Range(1e-3, 1e8).description(""));
  command.program = words;
}

void add_run(CLI::App& program, const Command& words) {
  const auto [app, command] = add<RunCommand>(program, "run", "Run the program after -- with a plan's faster kernels",
                                              "run plan -- ./solver other.dat");
  add_required_path(app, "plan", command.plan, "The folder that `optimize` wrote");
  app.add_flag("--stats", command.stats, "Say how many launches were swapped, and which guards failed")
      ->excludes(app.add_flag("--env", command.env, "Print the variables that do the same, and run nothing"));
  command.program = words;
}

}  // namespace lt::cli
