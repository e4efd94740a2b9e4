#include "tuner/program/trace_program.hpp"

#include <algorithm>
#include <cstdlib>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/text.hpp"

namespace lt::plugin {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";

std::vector<std::string> warnings_of(const std::vector<Report>& reports) {
  std::vector<std::string> warnings;
  for (const Report& report : reports) {
    for (const std::string& warning : report.warnings) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  }
  if (const auto cut = static_cast<std::uint64_t>(std::ranges::count(reports, false, &Report::is_final)); cut > 0) {
    warnings.push_back(
        fmt::format("{} of the program's processes did not end through exit(), so {} last launches may be missing", cut,
                    cut == 1 ? "its" : "their"));
  }
  if (reports.empty()) warnings.emplace_back("no process of the program started CUDA with the plugin loaded");
  return warnings;
}

}  // namespace

ProgramTrace trace_program(const Command& program, const Path& library, const Path& folder, TraceOptions options) {
  if (const char* other = std::getenv(injection_variable); other != nullptr && *other != '\0') {
    const std::string warning = fmt::format("another CUPTI client is active ({} is {}), so the plugin stepped aside",
                                            injection_variable, other);
    return {.ending = run_in_foreground(program, options.variables, options.output),
            .warnings = {warning},
            .tracing_failed = true};
  }
  if (!std::filesystem::exists(library)) fail(Cause::failed, "the plugin {} is missing; install it", library.string());

  const std::vector<Path> folders = toolkit_library_folders();
  options.request.cupti_folders = {folders.begin(), folders.end()};
  options.request.cuda_major = nvrtc_version() / 1000;
  write_request(folder, options.request);
  options.variables.insert(options.variables.end(),
                           {{injection_variable, library}, {folder_variable, std::filesystem::absolute(folder)}});
  ProgramTrace trace{.ending = run_in_foreground(program, options.variables, options.output),
                     .reports = read_reports(folder)};
  trace.warnings = warnings_of(trace.reports);
  const auto tracing_failed = [](const Report& report) { return report.kernels.empty() && !report.warnings.empty(); };
  trace.tracing_failed = !trace.reports.empty() && std::ranges::all_of(trace.reports, tracing_failed);
  return trace;
}

}  // namespace lt::plugin
