#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/system/checkpoint.hpp"
#include "drivers/system/wire.hpp"
#include "drivers/system/worker_link.hpp"

// Which GPUs a run has, and whose workers measure on them.
namespace lt {

struct GpuIdentity {
  std::string name;
  std::string uuid;
};

// What a host says of itself.
struct HostInfo {
  std::string machine;
  std::string nvrtc;
  std::vector<GpuIdentity> gpus;
  std::string reason;  // why there are none
};
LT_WIRE(GpuIdentity, name, uuid)
LT_WIRE(HostInfo, machine, nvrtc, gpus, reason)

// The body of a worker of the kind "about". It looks for GPUs only if asked to, since starting the driver takes time.
void serve_host_info(Channel& channel);

// Asks this process's host, and every other rank. Refuses ranks whose NVRTC differs: their code would not be ours.
std::vector<HostInfo> ask_hosts(const Command& worker, MpiJob* mpi_job, bool for_gpus, const Checkpoint& checkpoint);

struct GpuSlot {
  WorkerHost host;
  int index = 0;
};

// The GPUs of each model. One that several ranks can see goes to one of them, so that no two ever time on it.
// `indices` picks among each host's own; absent, all count.
std::vector<std::vector<GpuSlot>> slots_by_model(const std::vector<HostInfo>& hosts, MpiJob* mpi_job,
                                                 const std::optional<std::vector<int>>& indices);

}  // namespace lt
