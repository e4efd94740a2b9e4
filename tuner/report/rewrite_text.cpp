#include "tuner/report/rewrite_text.hpp"

#include "drivers/system/text.hpp"

namespace lt {
namespace {

std::string source_change(const std::string& name, const Rewrites& rewrites) {
  if (name == "specialise")
    return fmt::format("make {} known when compiling, as template arguments", join(rewrites.specialise, ", "));
  if (name == "read_only") return "declare the inputs const and __restrict__, or load them with __ldg";
  if (name == "coarsen")
    return fmt::format("let each thread do the work of {}, with all its loads first", rewrites.coarsen);
  return fmt::format("{}index the threads for blocks of {}",
                     rewrites.swap_axes ? "swap the roles of x and y, and " : "",
                     to_string(rewrites.reshape.value_or(Dim3())));
}

}  // namespace

std::string rewritten_verdict(const Best& best) {
  const double time_us = best.rewritten->time_us;
  return fmt::format("With rewrites: {:.2f}× faster than the {}, at {}.",
                     best.default_us.value_or(best.time_us) / time_us, best.default_us ? "default" : "plain code",
                     time_text(time_us));
}

std::vector<std::string> rewrite_advice(const Rewritten& rewritten) {
  std::vector<std::string> lines;
  lines.reserve(rewritten.gains.size());
  for (const auto& [name, gain] : rewritten.gains)
    lines.push_back(
        fmt::format("{} gives {:.2f}×. In the source: {}.", name, gain, source_change(name, rewritten.rewrites)));
  return lines;
}

}  // namespace lt
