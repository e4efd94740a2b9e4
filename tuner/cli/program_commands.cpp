#include <algorithm>
#include <cctype>
#include <csignal>
#include <set>

#include "drivers/cuda/cubin.hpp"
#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/common_fields.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/plugin/messages/kernels.hpp"
#include "tuner/program/capture/capture.hpp"
#include "tuner/program/scan.hpp"
#include "tuner/report/program_summary.hpp"
#include "tuner/report/table.hpp"
#include "tuner/source/source.hpp"

namespace lt::cli {
namespace {

using namespace plugin;

ProgramTrace trace_and_warn(const Command& program, const Path& folder, const std::optional<CaptureRequest>& wanted,
                            ExitStatus& ending) {
  ProgramTrace trace = trace_program(program, own_libraries() / plugin_file_name, folder, {{.wanted = wanted}});
  ending = trace.ending;
  std::signal(SIGPIPE, SIG_IGN);  // a reader that has left must not keep captured data from being removed
  for (const std::string& warning : trace.warnings) say("warning", warning);
  return trace;
}

// Where the program failed, this process ends as it did, whatever else went wrong. `work` cleans up first.
void pass_ending_through(const std::function<void(ExitStatus&)>& work) {
  ExitStatus ending;
  try {
    work(ending);
  } catch (const std::exception& error) {
    if (ending.exit_status == 0) throw;
    say("launchtune", error.what());
  }
  if (ending.exit_status != 0) end_as(ending);
}

double time_us(const KernelTotal& kernel) { return static_cast<double>(kernel.time_ns) / 1e3; }

Document json_of(const std::vector<Scanned>& scan) {
  Document list(Document::Kind::array);
  for (const auto& [kernel, share_percent, shape, occupancy, flags] : scan) {
    Document entry;
    entry.set("name", demangle(kernel.symbol)).set("symbol", kernel.symbol).set("device", kernel.gpu.name);
    entry.set("launches", kernel.launches).set("graph_launches", kernel.graph_launches);
    entry.set("time_us", time_us(kernel)).set("share", rounded(share_percent));
    entry.set("block", to_value(shape.block)).set("grid", to_value(shape.grid));
    entry.set("registers", shape.registers).set("shared_bytes", shape.shared_bytes);
    if (occupancy) entry.set("occupancy", rounded(occupancy->percent)).set("limiter", to_string(occupancy->limiter));
    list.push(entry.set("varies", kernel.shapes.size() > 1).set("flags", flags));
  }
  return Document().set("kernels", list);
}

std::string in_words(std::string_view key) {
  std::string words(key);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::vector<std::string> row_of(const Scanned& scanned, bool names_gpu) {
  const auto& [kernel, share_percent, shape, occupancy, flags] = scanned;
  return {fmt::format("{:.1f}%", share_percent),
          time_text(time_us(kernel)),
          std::to_string(kernel.launches),
          to_string(shape.block),
          to_string(shape.grid) + (kernel.shapes.size() > 1 ? "*" : ""),
          std::to_string(shape.registers),
          bytes_text(static_cast<std::uint64_t>(shape.shared_bytes)),
          occupancy ? percent_text(occupancy->percent) : "",
          occupancy ? in_words(to_string(occupancy->limiter)) : "",
          join(flags, ", ", [](Flag flag) { return in_words(to_string(flag)); }),
          brief_name(kernel.symbol) + (names_gpu ? " on " + kernel.gpu.name : "")};
}

std::string text_of(const std::vector<Scanned>& scan) {
  if (scan.empty()) return "No kernel was seen.\n";
  std::set<std::string> gpus;
  double all_us = 0;
  for (const Scanned& scanned : scan) {
    gpus.insert(scanned.kernel.gpu.name);
    all_us += time_us(scanned.kernel);
  }
  std::vector<std::vector<std::string>> rows{{"share", "time", "launches", "block", "grid", "registers", "shared",
                                              "occupancy", "limit", "looks poor", "kernel"}};
  for (const Scanned& scanned : scan) rows.push_back(row_of(scanned, gpus.size() > 1));
  const bool varies = std::ranges::any_of(scan, [](const Scanned& each) { return each.kernel.shapes.size() > 1; });
  return fmt::format("{} took {} on {}.\n{}{}", counted(scan.size(), "kernel"), time_text(all_us), join(gpus, " and "),
                     table_text(rows, "rrrrrrrrlll"),
                     varies ? "* Its launches differ; this is the shape that took the most time.\n" : "");
}

BuildFlags build_flags_of(const CaptureCommand& command) {
  if (!command.source) {
    if (command.compile_commands || !command.options.empty())
      refuse({command.compile_commands ? "--compile-commands" : "--options"}, "this needs --source");
    return {};
  }
  BuildFlags flags = command.compile_commands ? read_compile_commands(*command.compile_commands, *command.source)
                                              : find_build_flags(*command.source, command.program.front());
  flags.include.insert(flags.include.begin(), command.include.begin(), command.include.end());
  add_build_flags(command.options, "", {"--options"}, flags);
  read_source(*command.source, flags.include, {});  // a bad file is better found before a long run than after it
  return flags;
}

void report(const CaptureCommand& command, const Capture& capture, std::uint64_t bytes) {
  const Launch& launch = capture.launch;
  if (command.json) {
    Document json;
    json.set("kernel", demangle(capture.symbol))
        .set("spec", (command.output / spec_in_folder).string())
        .set("bytes", bytes);
    json.set("block", to_value(launch.block)).set("grid", to_value(launch.grid));
    print_json(json.set("time_us", rounded(capture.time_us)).set("code", capture.code));
  }
  say("captured",
      fmt::format("launch {} of {} (block {}, grid {}), with {} in {}", command.launch, brief_name(capture.symbol),
                  to_string(launch.block), to_string(launch.grid), bytes_text(bytes), command.output.string()));
  say("replayed", fmt::format("it gives the program's output, in {}", time_text(capture.time_us)));
  say("launch", capture.rule);
  for (const std::string& note : capture.notes) say("note", note);
  for (const std::string& warning : capture.warnings) say("warning", warning);
  say("next", "launchtune tune " + shell_word(command.output) +
                  (capture.device > 0 ? fmt::format(" --device {}", capture.device) : ""));
}

}  // namespace

void run(const ScanCommand& command) {
  require_program(command.program);
  // A path that cannot be written is better found before a long run than after it.
  if (command.output) {
    check_derived_output(*command.output, {command.program.begin(), command.program.end()});
    if (const auto reason = write_error(*command.output, 1))
      fail(Cause::failed, "cannot write {}: {}", command.output->string(), *reason);
  }
  pass_ending_through([&](ExitStatus& ending) {
    const TemporaryFolder folder;
    const ProgramTrace trace = trace_and_warn(command.program, folder.path(), std::nullopt, ending);
    const std::vector<Scanned> scan = scan_of(trace.reports);
    const std::string text = command.json ? to_json(json_of(scan), 2) + "\n" : text_of(scan);
    if (command.output) return replace_file(*command.output, text);
    print(text);
  });
}

void run(const CaptureCommand& command) {
  require_program(command.program);
  if (command.kernel.find_first_not_of(' ') == std::string::npos) {
    refuse({"--kernel"}, "the name is empty; `launchtune scan` lists the program's kernels");
  }
  const CaptureOptions options{.wanted = {command.kernel, command.launch, command.max_bytes},
                               .source = command.source,
                               .flags = build_flags_of(command),
                               .compiling = usual_pool_options(),
                               .measuring_worker = worker_command("measure")};
  pass_ending_through([&](ExitStatus& ending) {
    CaptureFolder folder(command.output);
    const ProgramTrace trace = trace_and_warn(command.program, folder.exchange(), options.wanted, ending);
    catch_interrupts();
    const Capture capture = finish_capture(trace, options, folder, stop_if_interrupted);
    report(command, capture, folder.bytes());
  });
}

}  // namespace lt::cli
