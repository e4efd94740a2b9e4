#pragma once

#include "drivers/system/process.hpp"
#include "tuner/model/spec/spec.hpp"

namespace lt::sweep {

// What to sweep, from flags or from a file. docs/sweep.md describes each.
struct Settings {
  Path file;
  std::vector<Rule> parameters;
  Bindings defaults;
  std::vector<Expression> where;
  Command program;
  std::string build;
  std::string measure = "kernels";  // or "wall", or a regular expression
  std::optional<std::string> kernel;
  bool maximize = false;
  std::string verify;  // "copies", "stdout", a file, or nothing
  Tolerance tolerance;
  std::optional<double> timeout_s;

  bool reads_a_figure() const { return measure != "kernels" && measure != "wall"; }
  // "${dir}" is the shell's own.
  bool builds_into_folders() const;
};

Settings read_settings(const Path& file);

// "NAME=1,2,4" or "NAME=range(1, 5)". It takes the place of one of that name.
void add_parameter(Settings& settings, const std::string& assignment);
// "NAME=2"
void add_default(Settings& settings, const std::string& assignment);

// Refuses settings that cannot work together.
void check(const Settings& settings);

// Changes with all that decides how a config fares, and not with the space.
std::string hash_of(const Settings& settings);

}  // namespace lt::sweep
