#include <algorithm>
#include <climits>
#include <cmath>

#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/device/occupancy_step.hpp"
#include "tuner/model/result/metrics.hpp"
#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/tune/check.hpp"

namespace lt::cli {
namespace {

Dim3 shape_in(const std::string& block, const Device& device) {
  std::string list = block;
  std::ranges::replace(list, 'x', ',');
  const Location location{"--block"};
  const Dim3 shape = to_dim3(Expression("[" + list + "]", location).evaluate({}), location);
  if (const auto reason = block_error(device, shape)) refuse(location, "{}", *reason);
  return shape;
}

// The options, over a spec's default if there is one.
struct Subject {
  const OccupancyCommand& command;
  std::optional<Checked> checked;

  // The code stays the default's, and the spec's rule gives the shared memory for this block.
  BlockResources with(const Dim3& block) const {
    BlockResources block_resources{.threads = static_cast<int>(block.volume())};
    if (checked) {
      Config config = checked->default_config;
      config.block = block;
      block_resources =
          block_resources_of(launch_of(checked->problem, config), checked->default_code->candidate.resources);
    }
    block_resources.registers = command.registers.value_or(block_resources.registers);
    block_resources.shared_bytes = command.shared_bytes.value_or(block_resources.shared_bytes);
    if (command.carveout) block_resources.carveout = command.carveout;
    return block_resources;
  }
};

// In percent, for one warp, two warps and so on. A block of several rows keeps their width, and gets more of them.
std::vector<double> occupancy_by_warps(const Subject& subject, const Dim3& own, const Device& device) {
  std::optional<int> most_threads;
  if (subject.checked) most_threads = subject.checked->default_code->candidate.resources.max_threads;
  std::vector<double> percents;
  for (int threads = device.warp_size; threads <= device.max_threads_per_block; threads += device.warp_size) {
    double& percent = percents.emplace_back();
    const bool has_rows = subject.checked && own.volume() > own.x;
    const Dim3 block = has_rows ? Dim3{own.x, threads / (own.x * own.z), own.z} : Dim3{threads};
    if (block.volume() != threads || threads > most_threads.value_or(threads)) continue;
    try {
      percent = occupancy(device, subject.with(block)).percent;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a rule of the spec does not take this block
    }
  }
  return percents;
}

std::string bar_chart(const std::vector<double>& percents, int own_threads, int warp_size) {
  constexpr std::array eighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr int rows = 8;
  std::string text;
  for (int row = rows; row > 0; --row) {
    std::string line = row % 2 == 0 ? fmt::format("{:>4}% ┤", 100 * row / rows) : "      │";
    for (const double percent : percents) {
      const long filled = std::lround(percent / 100 * rows * 8) - 8L * (row - 1);
      line.append(" ").append(eighths.at(static_cast<std::size_t>(std::clamp(filled, 0L, 8L))));
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  text += "      └";
  const auto own_warps = static_cast<std::size_t>((own_threads + warp_size - 1) / warp_size);
  for (std::size_t warps = 1; warps <= percents.size(); ++warps) text += warps == own_warps ? "─▲" : "──";
  text += "\n        ";
  for (int warps = 4; std::cmp_less_equal(warps, percents.size()); warps += 4)
    text += fmt::format("{:>8}", warps * warp_size);
  return text + " threads in a block\n";
}

std::optional<Document> json_of(const std::optional<OccupancyStep>& step) {
  if (!step) return std::nullopt;
  return Document()
      .set("fewer_registers", step->fewer_registers)
      .set("fewer_shared_bytes", step->fewer_shared_bytes)
      .set("occupancy", step->reached.percent);
}

}  // namespace

void run(const OccupancyCommand& command) {
  const Device device = device_for(command.arch);
  Subject subject{command};
  if (command.spec) {
    subject.checked =
        check(load_spec(*command.spec), {.device = device, .compiling = usual_pool_options()}, console_listener());
  } else if (!command.block || !command.registers) {
    fail(Cause::bad_input, "occupancy needs a spec, or --block and --registers");
  }
  const Dim3 block = command.block ? shape_in(*command.block, device) : subject.checked->default_config.block;
  if (const int bound =
          subject.checked ? subject.checked->default_code->candidate.resources.max_threads.value_or(INT_MAX) : INT_MAX;
      block.volume() > bound) {
    refuse({"--block"}, "block {} cannot launch: the default's code has a launch bound of {} threads", to_string(block),
           bound);
  }
  const BlockResources block_resources = subject.with(block);
  const std::optional<OccupancyStep> step = next_step(device, block_resources);
  const Occupancy found = occupancy(device, block_resources);
  if (command.json) {
    return print_json(Document()
                          .set("arch", arch_name(device.arch))
                          .set("threads", block_resources.threads)
                          .set("registers", block_resources.registers)
                          .set("shared_bytes", block_resources.shared_bytes)
                          .set("blocks_per_sm", found.blocks_per_sm)
                          .set("occupancy", found.percent)
                          .set("limiter", to_string(found.limiter))
                          .set("next_step", json_of(step)));
  }
  print(fmt::format("{} threads of {} registers, with {} B of shared memory, on {}:\n", block_resources.threads,
                    block_resources.registers, block_resources.shared_bytes, arch_name(device.arch)));
  print(found.blocks_per_sm == 0
            ? fmt::format("cannot launch, {}\n", limiter_text(found))
            : fmt::format("{} occupancy, {} on each SM, {}\n", percent_text(found.percent),
                          counted(static_cast<std::uint64_t>(found.blocks_per_sm), "block"), limiter_text(found)));
  if (step) print(to_string(*step) + "\n");
  print("\n" + bar_chart(occupancy_by_warps(subject, block, device), block_resources.threads, device.warp_size));
}

}  // namespace lt::cli
