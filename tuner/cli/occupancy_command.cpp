#include <algorithm>

#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/launch.hpp"
#include "tuner/run/check.hpp"

namespace lt::cli {
namespace {

int threads_in(const std::string& block, const Device& device) {
  std::string list = block;
  std::ranges::replace(list, 'x', ',');
  const Location location{"--block"};
  const Dim3 shape = to_dim3(Expression("[" + list + "]", location).evaluate({}), location);
  if (const auto obstacle = obstacle_in_block(device, shape)) refuse(location, "{}", *obstacle);
  return static_cast<int>(shape.volume());
}

Footprint footprint_for(const OccupancyCommand& command, const Device& device) {
  Footprint footprint;
  if (command.spec) {
    const Checked checked =
        check(load_spec(*command.spec), {.device = device, .compiling = usual_pool_options()}, console_listener());
    footprint = footprint_of(checked.start->candidate.launch, checked.start->candidate.resources);
  } else if (!command.block || !command.registers) {
    fail(Cause::bad_input, "occupancy needs a spec, or --block and --registers");
  }
  if (command.block) footprint.threads = threads_in(*command.block, device);
  footprint.registers = command.registers.value_or(footprint.registers);
  footprint.shared_bytes = command.shared_bytes.value_or(footprint.shared_bytes);
  if (command.carveout) footprint.carveout = command.carveout;
  return footprint;
}

}  // namespace

void run(const OccupancyCommand& command) {
  const Device device = device_for(command.arch);
  const Footprint footprint = footprint_for(command, device);
  const Occupancy found = occupancy(device, footprint);
  if (command.json) {
    return print_json(Document()
                          .set("arch", arch_name(device.arch))
                          .set("threads", footprint.threads)
                          .set("registers", footprint.registers)
                          .set("shared_bytes", footprint.shared_bytes)
                          .set("blocks_per_sm", found.blocks_per_sm)
                          .set("occupancy", found.percent)
                          .set("limiter", to_string(found.limiter)));
  }
  print(fmt::format("{} threads of {} registers, with {} B of shared memory, on {}:\n", footprint.threads,
                    footprint.registers, footprint.shared_bytes, arch_name(device.arch)));
  print(found.blocks_per_sm == 0
            ? fmt::format("cannot launch, {}\n", limiter_text(found))
            : fmt::format("{} occupancy, {} on each SM, {}\n", percent_text(found.percent),
                          counted(static_cast<std::uint64_t>(found.blocks_per_sm), "block"), limiter_text(found)));
}

}  // namespace lt::cli
