#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/link.hpp"
#include "drivers/wire.hpp"
#include "tuner/compile/compiler.hpp"

// Which GPUs a run has, and whose workers measure on them.
namespace lt {

struct GpuIdentity {
  std::string name;
  std::string uuid;
};

// What a host says of itself.
struct About {
  std::string machine;
  std::string nvrtc;
  std::vector<GpuIdentity> gpus;
  std::string obstacle;  // why there are none
};
LT_WIRE(GpuIdentity, name, uuid)
LT_WIRE(About, machine, nvrtc, gpus, obstacle)

// The body of a worker of the kind "about". It looks for GPUs only if asked to, since starting the driver takes time.
void serve_about(Channel& channel);

// Asks this process's host, and every other rank. Refuses ranks whose NVRTC differs: their code would not be ours.
std::vector<About> ask_hosts(const Command& worker, Cluster* cluster, bool for_gpus, const Checkpoint& checkpoint);

struct Seat {
  Host host;
  int index = 0;
};

// The GPUs of each model. One that several ranks can see goes to one of them, so that no two ever time on it.
// `indices` picks among each host's own; absent, all count.
std::vector<std::vector<Seat>> seats_by_model(const std::vector<About>& hosts, Cluster* cluster,
                                              const std::optional<std::vector<int>>& indices);

}  // namespace lt
