#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/report/summary.hpp"

namespace lt {
namespace {

std::string shape_text(const std::vector<std::string>& extents) {
  return extents.size() == 1 ? extents.front() : "dim3(" + join(extents, ", ") + ")";
}

std::vector<std::string> extents_of(const Dim3& shape) {
  std::vector<std::string> extents{std::to_string(shape.x), std::to_string(shape.y), std::to_string(shape.z)};
  while (extents.size() > 1 && extents.back() == "1") extents.pop_back();
  return extents;
}

// Where the number of threads is simply a size, and the winner holds at other sizes, the grid follows that size.
std::string grid_text(const Spec& spec, const Best& best) {
  const std::array grid{best.grid.x, best.grid.y, best.grid.z};
  const std::array block{best.config.block.x, best.config.block.y, best.config.block.z};
  std::vector<std::string> extents;
  for (std::size_t axis = 0; axis < spec.launch.extent.size(); ++axis) {
    const std::string rule = spec.launch.extent[axis].canonical_text();
    const bool follows =
        spec.launch.counts_threads && best.may_vary(rule) && !best.cluster && find(best.sizes, rule) != nullptr;
    const std::int64_t step = block.at(axis);
    extents.push_back(!follows    ? std::to_string(grid.at(axis))
                      : step == 1 ? rule
                                  : fmt::format("({} + {}) / {}", rule, step - 1, step));
  }
  // A cluster can widen the grid along an axis that the spec leaves out.
  const std::vector<std::string> measured = extents_of(best.grid);
  for (std::size_t axis = extents.size(); axis < measured.size(); ++axis) extents.push_back(measured[axis]);
  return shape_text(extents);
}

std::vector<std::string> build_lines(const TunedProblem& tuned) {
  const Config& config = tuned.best->config;
  std::vector<std::string> lines;
  lines.reserve(tuned.winning_code.macros.size());
  for (const auto& [name, text] : tuned.winning_code.macros) lines.push_back(fmt::format("#define {} {}", name, text));
  for (const std::string& option : tuned.problem.spec.kernel.options) {
    const std::vector<std::string> words = option_words_in(option, config.parameters);
    if (!words.empty() && words != std::vector{option})
      lines.push_back(fmt::format("// Compile with {}.", join(words, " ")));
  }
  if (config.max_registers) {
    lines.push_back(fmt::format("// Declare the kernel with __maxnreg__({}), and with no __launch_bounds__.",
                                std::max(*config.max_registers, 24)));
  }
  if (config.load_cache != LoadCache::unset)
    lines.push_back(fmt::format("// Compile with -Xptxas=-dlcm={}.", to_string(config.load_cache)));
  return lines;
}

std::vector<std::string> attribute_lines(const Best& best, const std::string& kernel) {
  constexpr std::array preferences{"None", "Shared", "L1", "Equal"};
  std::vector<std::string> lines;
  const auto set = [&](std::string_view attribute, std::int64_t value) {
    lines.push_back(fmt::format("cudaFuncSetAttribute({}, cudaFuncAttribute{}, {});", kernel, attribute, value));
  };
  if (best.config.carveout) set("PreferredSharedMemoryCarveout", *best.config.carveout);
  if (best.shared_bytes + best.usage.static_shared_bytes > best.device.plain_shared_bytes)
    set("MaxDynamicSharedMemorySize", best.shared_bytes);
  if (best.cluster && best.cluster->volume() > 8) set("NonPortableClusterSizeAllowed", 1);
  if (best.config.cache != Cache::none) {
    lines.push_back(fmt::format("cudaFuncSetCacheConfig({}, cudaFuncCachePrefer{});", kernel,
                                preferences.at(static_cast<std::size_t>(best.config.cache))));
  }
  return lines;
}

}  // namespace

std::string launch_text(const TunedProblem& tuned) {
  const Spec& spec = tuned.problem.spec;
  const Best& best = *tuned.best;
  const std::string kernel = split_function(tuned.winning_code.kernel).name;
  const std::string arguments = join(spec.arguments, ", ", &Argument::name);
  const std::string shape = fmt::format("{}, {}{}", grid_text(spec, best), shape_text(extents_of(best.config.block)),
                                        best.shared_bytes > 0 ? fmt::format(", {}", best.shared_bytes) : "");

  std::vector<std::string> lines = build_lines(tuned);
  std::ranges::copy(attribute_lines(best, kernel), std::back_inserter(lines));
  std::vector<std::string> attributes;
  if (spec.launch.cooperative)
    attributes.emplace_back("{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}}");
  if (!spec.launch.cluster.empty()) {
    attributes.push_back(
        fmt::format("{{.id = cudaLaunchAttributeClusterDimension, .val = {{.clusterDim = {{{}, {}, {}}}}}}}",
                    best.cluster->x, best.cluster->y, best.cluster->z));
  }
  if (attributes.empty()) {
    lines.push_back(fmt::format("{}<<<{}>>>({});", kernel, shape, arguments));
  } else {
    lines.push_back(fmt::format("cudaLaunchAttribute attributes[] = {{{}}};", join(attributes, ", ")));
    lines.push_back(fmt::format("cudaLaunchConfig_t config{{{}{}, nullptr, attributes, {}}};", shape,
                                best.shared_bytes > 0 ? "" : ", 0", attributes.size()));
    lines.push_back(
        fmt::format("cudaLaunchKernelEx(&config, {}{}{});", kernel, arguments.empty() ? "" : ", ", arguments));
  }
  return "  " + join(lines, "\n  ") + "\n";
}

}  // namespace lt
