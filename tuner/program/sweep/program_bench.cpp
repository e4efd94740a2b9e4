#include "tuner/program/sweep/program_bench.hpp"

#include <cmath>
#include <fstream>
#include <sstream>

#include "drivers/system/text.hpp"
#include "tuner/plugin/messages/messages.hpp"

namespace lt::sweep {
namespace {

namespace fs = std::filesystem;

// The default's figure is made to stand for about so long, so that the verdict's floors suit any unit.
constexpr double usual_sample_us = 1e6;

std::regex pattern_of(const Settings& settings) {
  try {
    return std::regex(settings.reads_a_figure() ? settings.measure : "");
  } catch (const std::regex_error& error) {
    refuse({"--measure"}, "'{}' is not kernels, wall or a regular expression: {}", settings.measure, error.what());
  }
}

std::string contents_if_any(const Path& file) { return fs::exists(file) ? std::string(MappedFile(file).bytes()) : ""; }

// Some file systems keep times to a second or two, so a file is dated back until any write must change its time.
fs::file_time_type time_that_a_write_changes(const Path& file) {
  std::error_code absent;
  const fs::file_time_type past = fs::file_time_type::clock::now() - std::chrono::seconds(4);
  if (fs::last_write_time(file, absent) > past) fs::last_write_time(file, past, absent);
  return fs::last_write_time(file, absent);
}

// A progress meter rewrites its line after a carriage return, and the last version counts.
std::optional<std::string> figure_in(const std::string& line, const std::regex& pattern) {
  constexpr std::size_t longest_line = 2000;  // a regular expression takes stack for each character
  std::optional<std::string> figure;
  std::istringstream versions(line);
  std::smatch found;
  for (std::string version; std::getline(versions, version, '\r');) {
    if (version.size() <= longest_line && std::regex_search(version, found, pattern))
      figure = found.str(found.size() > 1 ? 1 : 0);
  }
  return figure;
}

}  // namespace

ProgramBench::ProgramBench(const Settings& settings, Builder& builder, Command worker, Path plugin,
                           const Listener& listener)
    : settings_(settings),
      builder_(builder),
      worker_(std::move(worker)),
      plugin_(std::move(plugin)),
      listener_(listener),
      pattern_(pattern_of(settings)) {}

// The last line that matches counts, since a program may warm up first.
void ProgramBench::read_figure(Ran& ran, const Path& printed, const Path& log) const {
  std::string text;
  for (const Path& file : {log, printed}) {
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) {
      const std::optional<std::string> figure = figure_in(line, pattern_);
      if (!figure) continue;
      text = *figure;
      ran.figure_line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    }
  }
  char* rest = nullptr;
  ran.figure = std::strtod(text.c_str() + std::min(text.find_first_of("-.0123456789"), text.size()), &rest);
  if (ran.figure_line.empty()) {
    ran.fault = {Status::wrong, "it prints no line that matches " + settings_.measure};
  } else if (rest[0] == ',' && rest[1] >= '0' && rest[1] <= '9') {
    ran.fault = {Status::wrong,
                 fmt::format("the comma in its figure {} may mark thousands or decimals", in_quotes(text))};
  } else if (!(ran.figure > 0) || !std::isfinite(ran.figure)) {
    ran.fault = {Status::wrong, "it prints no figure above 0 in " + in_quotes(ran.figure_line)};
  }
}

ProgramBench::Ran ProgramBench::run(const Texts& texts, Seconds limit) {
  if (const auto failure = builder_.build(texts)) return {{.status = Status::compile_failed, .detail = *failure}};
  const TemporaryFolder folder;
  const bool saves_copies = settings_.verify == "copies";
  const bool verifies_a_file = !settings_.verify.empty() && !saves_copies && settings_.verify != "stdout";
  const RunJob job{builder_.program(texts),
                   texts,
                   builder_.log_of(texts, "err"),
                   builder_.log_of(texts, "out"),
                   saves_copies || settings_.measure == "kernels" ? plugin_ : Path(),
                   folder.path(),
                   saves_copies,
                   settings_.kernel};
  fs::remove(job.log);
  fs::remove(job.output);
  // A file that an earlier run wrote must not pass for this one's.
  const Path file = builder_.argument(settings_.verify, texts);
  std::error_code absent;
  const auto written_before = verifies_a_file ? time_that_a_write_changes(file) : fs::file_time_type();
  const auto paused = builder_.pause();
  Ran ran{.outcome = run_job(worker_, job, limit, listener_.checkpoint)};
  ran.figure = settings_.measure == "wall" ? ran.outcome.wall_us : ran.outcome.kernels_us;

  if (ran.outcome.failure) {
    ran.fault = {ran.outcome.timed_out ? Status::timed_out : Status::crashed, "it " + *ran.outcome.failure};
  } else if (verifies_a_file && (fs::last_write_time(file, absent) == written_before || absent)) {
    ran.fault = {Status::wrong, "it does not write " + file.string()};
  } else if (settings_.reads_a_figure()) {
    read_figure(ran, job.output, job.log);
  } else if (ran.figure == 0) {
    ran.fault = {Status::launch_failed,
                 settings_.kernel ? "it launches no kernel called " + *settings_.kernel : "it launches no kernel"};
  }
  if (!ran.outcome.plugin_warnings.empty()) listener_.warn(ran.outcome.plugin_warnings);
  if (!settings_.verify.empty())
    ran.output = contents_if_any(saves_copies      ? plugin::copies_file(folder.path())
                                 : verifies_a_file ? file
                                                   : job.output);
  return ran;
}

void ProgramBench::run_default(const Config& config) {
  default_ = texts_of(config.parameters);
  const auto run_cleanly = [&] {
    Ran ran = run(default_, Seconds(settings_.timeout_s.value_or(3600)));
    if (ran.fault.status == Status::ok) return ran;
    const std::string logs = ran.fault.status == Status::compile_failed
                                 ? ""
                                 : "; see " + proximate(builder_.log_of(default_, "{out,err}")).string();
    const bool saw_no_kernel = ran.fault.status == Status::launch_failed && !settings_.kernel;
    fail(Cause::failed, "the default ({}) fails: {}{}{}", to_string(config), ran.fault.detail, logs,
         saw_no_kernel ? ". --measure wall needs no GPU" : "");
  };
  const Ran first = run_cleanly();
  limit_ = Seconds(settings_.timeout_s.value_or(std::max(5.0, std::ceil(10 * first.outcome.wall_us / 1e6))));
  device_ = first.outcome.gpu.empty() ? "this machine" : first.outcome.gpu;
  unit_ = std::pow(10.0, std::round(std::log10(first.figure)));
  if (settings_.verify.empty()) return;

  const auto kind = settings_.verify == "copies" ? ExpectedOutput::Kind::copies : ExpectedOutput::Kind::text;
  expected_.emplace(kind, first.output, run_cleanly().output, settings_.tolerance);
  // A timing with few digits may well be equal twice.
  if (kind == ExpectedOutput::Kind::text) expected_->allow_for(run_cleanly().output);
  if (!first.figure_line.empty()) expected_->leave_out_line(first.figure_line);
  if (expected_->compared() == 0) {
    fail(Cause::failed, "--verify {} has nothing to compare: the default gives {}", settings_.verify,
         expected_->left_out() == 0 ? "no such output" : "only output that differs from run to run");
  }
}

std::string ProgramBench::verification() const {
  if (!expected_) return "No output was verified: only the exit status counts. See --verify.";
  const bool has_copies = settings_.verify == "copies";
  const auto parts = [&](std::size_t count) {
    return has_copies ? fmt::format("{} {}", count, count == 1 ? "copy" : "copies") : counted(count, "line");
  };
  std::string compared = fmt::format("Verified on {} {}.", parts(expected_->compared()),
                                     has_copies ? "from the GPU" : "of " + settings_.verify);
  if (expected_->left_out() == 0) return compared;
  return fmt::format("{} Left out: {} that may differ from run to run (number {}).", compared,
                     parts(expected_->left_out()), expected_->places_left_out());
}

double ProgramBench::sample_of(double figure) const {
  return settings_.reads_a_figure() ? usual_sample_us * (settings_.maximize ? unit_ / figure : figure / unit_) : figure;
}

double ProgramBench::figure_of(double sample_us) const {
  return unit_ * (settings_.maximize ? usual_sample_us / sample_us : sample_us / usual_sample_us);
}

// Samples in another unit are of no use to a later run.
Gpu ProgramBench::gpu() {
  return {.device = {device_},
          .measured = Measured::program,
          .driver_build = settings_.reads_a_figure() ? fmt::format("{}", unit_) : ""};
}

Measurement ProgramBench::measure(const Candidate& candidate, const SamplingPolicy& policy) {
  constexpr double quick_us = 1e5;
  const Texts texts = texts_of(candidate.config.parameters);
  Measurement measurement;
  for (std::size_t wanted = 1; measurement.samples_us.size() < wanted;) {
    Ran ran = run(texts, limit_);
    if (expected_ && ran.fault.status == Status::ok) {
      if (texts == default_) expected_->allow_for(ran.output);
      if (const auto difference = expected_->difference_from(ran.output)) ran.fault = {Status::wrong, *difference};
    }
    if (ran.fault.status != Status::ok) {
      if (ran.fault.status != Status::compile_failed)
        ran.fault.detail += "; see " + proximate(builder_.log_of(texts, "{out,err}")).string();
      return ran.fault;
    }
    measurement.samples_us.push_back(sample_of(ran.figure));
    // One run of a short program says little.
    if (ran.outcome.wall_us < quick_us && measurement.samples_us.front() < 2 * policy.best_us) wanted = 3;
  }
  for (const char* extension : {"out", "err"}) fs::remove(builder_.log_of(texts, extension));
  return measurement;
}

}  // namespace lt::sweep
