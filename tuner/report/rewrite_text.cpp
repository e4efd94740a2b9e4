#include "tuner/report/rewrite_text.hpp"

#include "drivers/system/text.hpp"

namespace lt {
namespace {

std::string specialising_advice(const Rewrites& rewrites) {
  std::vector<std::string> changes;
  if (!rewrites.specialise.empty())
    changes.push_back(
        fmt::format("make {} known when compiling, as template arguments", join(rewrites.specialise, ", ")));
  for (const std::string& name : rewrites.multiple_of_4)
    changes.push_back(fmt::format("add __builtin_assume({} % 4 == 0)", name));
  return join(changes, ", and ");
}

std::string source_change(const std::string& name, const Rewrites& rewrites) {
  if (name == "specialise") return specialising_advice(rewrites);
  if (name == "align") return "tell the compiler that the buffers are aligned to 16 bytes, or load them as vectors";
  if (name == "read_only") return "declare the inputs const and __restrict__, or load them with __ldg";
  if (name == "coarsen" && rewrites.coarsen_blocks > 0)
    return fmt::format("let each block do the work of {}, step by step, between the same barriers",
                       rewrites.coarsen_blocks);
  if (name == "coarsen")
    return fmt::format("let each thread do the work of {}, {}", rewrites.coarsen,
                       rewrites.vectorise ? "with vector loads and stores" : "with all its loads first");
  if (name == "merge_blocks") return fmt::format("put the threads of {} blocks into one", rewrites.merge_blocks);
  if (name == "launch_bounds")
    return fmt::format("give __launch_bounds__ a second argument of {}", rewrites.launch_bounds);
  if (name == "unroll") return "put #pragma unroll before its loops";
  if (name == "cache_hints")
    return fmt::format("load with ld.global.{}, in inline PTX", rewrites.prefetch ? "L2::256B" : "L1::no_allocate");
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
