#include "tuner/report/program_summary.hpp"

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/cubin.hpp"
#include "drivers/system/text.hpp"
#include "tuner/report/table.hpp"

namespace lt {

KernelTimes total_times(const std::vector<plugin::KernelOutcome>& outcomes) {
  KernelTimes total;
  for (const plugin::KernelOutcome& outcome : outcomes) {
    total.before_us += outcome.before_us;
    total.after_us += outcome.after_us;
  }
  return total;
}

std::string kernel_time_text(const std::vector<plugin::KernelOutcome>& outcomes) {
  const KernelTimes total = total_times(outcomes);
  if (std::ranges::none_of(outcomes, &plugin::KernelOutcome::is_changed))
    return fmt::format("Kernel time: {}. No kernel was changed.", time_text(total.before_us));
  return fmt::format("Kernel time: {} → {}, {:.2f}× faster.", time_text(total.before_us), time_text(total.after_us),
                     total.gain());
}

std::string outcome_table(const std::vector<plugin::KernelOutcome>& outcomes) {
  constexpr double least_share = 0.005;
  const double all_us = total_times(outcomes).before_us;
  std::vector<std::vector<std::string>> rows{{"before", "after", "gain", "kernel", "what changed, or why not"}};
  std::size_t omitted = 0;
  for (const auto& [symbol, gpu, launches, before_us, after_us, is_changed, account] : outcomes) {
    if (is_changed) {
      rows.push_back({time_text(before_us), time_text(after_us), fmt::format("{:.2f}×", before_us / after_us),
                      brief_name(symbol), account});
    } else if (before_us >= least_share * all_us) {
      rows.push_back({time_text(before_us), "", "", brief_name(symbol), account});
    } else {
      ++omitted;
    }
  }
  return table_text(rows, "rrrll") +
         (omitted > 0 ? fmt::format("  and {} of under 0.5% each\n", counted(omitted, "kernel")) : "");
}

// The scopes say least.
std::string brief_name(const std::string& symbol) {
  constexpr std::size_t most_bytes = 100;
  std::string name = split_function(demangle(symbol)).name;
  if (name.size() <= most_bytes) return name;
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (std::size_t at = 0; (at = name.find("::", at)) != std::string::npos;) {
    std::size_t start = at;
    while (start > 0 && in_word(static_cast<unsigned char>(name[start - 1]))) --start;
    if (start < at) name.erase(start, at + 2 - start);
    at = start < at ? start : at + 2;
  }
  return name.size() > most_bytes ? fmt::format("{:.{}}…", name, most_bytes - 1) : name;
}

}  // namespace lt
