#pragma once

#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "tuner/program/sweep/run_job.hpp"
#include "tuner/program/sweep/settings.hpp"

namespace lt::sweep {

// A config's parameters, as the text that commands get.
using Texts = Variables;
Texts texts_of(const Bindings& parameters);

// Runs the user's build command, and never twice in a row for the same parameters.
class Builder {
 public:
  // `work` takes the logs and the folders of `{dir}`. Any thread may call `checkpoint`.
  Builder(const Settings& settings, Path work, Command worker, Checkpoint checkpoint);

  // Then any thread may build, ahead of need. Else each build takes the place of the last.
  bool has_own_folders() const { return settings_.build.find("{dir}") != std::string::npos; }
  bool is_built(const Texts& texts) const;
  // Gives why it failed.
  std::optional<std::string> build(const Texts& texts);

  // For a shell.
  std::string build_command(const Texts& texts) const;
  Command program(const Texts& texts) const;
  Path log_of(const Texts& texts, std::string_view extension) const;
  // While it is held no build runs, since that would disturb a measurement.
  [[nodiscard]] std::unique_lock<std::shared_mutex> pause() { return std::unique_lock(building_); }
  void remove_other_folders(const Texts& kept) const;

 private:
  Texts used_by_build(Texts texts) const;
  Path folder_of(const Texts& texts) const;
  std::optional<std::string> run_build(const Texts& texts);

  const Settings& settings_;
  Path work_;
  Command worker_;
  Checkpoint checkpoint_;
  std::shared_mutex building_;
  mutable std::mutex mutex_;  // for the two below
  std::map<Texts, std::shared_future<std::optional<std::string>>> outcomes_;
  std::optional<Texts> built_in_place_;
};

// Of the source files in the working folder and below it, and of those that the commands name.
std::string hash_of_sources(const Settings& settings, const Command& default_program, const Path& work);

}  // namespace lt::sweep
