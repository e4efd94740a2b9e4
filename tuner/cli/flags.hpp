#pragma once

#include <CLI/CLI.hpp>

#include "drivers/system/text.hpp"
#include "tuner/cli/commands.hpp"
#include "tuner/search/strategy.hpp"

// What the commands' flags share.
namespace lt::cli {

// Adds a subcommand that runs when its options are parsed, and gives the struct that they go to.
template <class Arguments>
std::pair<CLI::App&, Arguments&> add(CLI::App& program, const std::string& name, const std::string& purpose,
                                     const std::string& example) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& app = *program.add_subcommand(name, purpose);
  app.footer("Example:\n  launchtune " + example);
  app.callback([arguments] { run(*arguments); });
  if constexpr (requires { arguments->json; }) app.add_flag("--json", arguments->json, "Print the results as JSON");
  return {app, *arguments};
}

inline CLI::Validator from(std::int64_t least, std::int64_t most = 1'000'000'000) {
  return CLI::Range(least, most).description("");
}

// `path` is a Path, or an optional one.
void add_path(CLI::App& app, const std::string& flag, auto& path, const std::string& help) {
  app.add_option_function<std::string>(
         flag, [&path](const std::string& given) { path = given; }, help)
      ->type_name("PATH");
}

inline void add_required_path(CLI::App& app, const std::string& name, Path& path, const std::string& help) {
  app.add_option_function<std::string>(
         name, [&path](const std::string& given) { path = given; }, help)
      ->type_name("PATH")
      ->required();
}

inline void add_include(CLI::App& app, std::vector<Path>& folders) {
  app.add_option_function<std::string>(
         "-I,--include", [&folders](const std::string& folder) { folders.emplace_back(folder); },
         "A folder of headers; may be repeated")
      ->type_name("PATH")
      ->trigger_on_parse();
}

inline void add_strategy(CLI::App& app, std::string& strategy) {
  app.add_option("--strategy", strategy, "How to choose the configs to try: " + join(strategy_names(), ", "))
      ->capture_default_str();
}

// CLI11's own ranges let NaN through.
inline std::string seconds_above_zero(const std::string& seconds) {
  return std::strtod(seconds.c_str(), nullptr) > 0 ? "" : "give a number of seconds above 0";
}

// The commands that run another program, which is `words`.
void add_optimize(CLI::App& program, const Command& words);
void add_run(CLI::App& program, const Command& words);
void add_sweep(CLI::App& program, const Command& words);
void add_scan(CLI::App& program, const Command& words);
void add_capture(CLI::App& program, const Command& words);

}  // namespace lt::cli
