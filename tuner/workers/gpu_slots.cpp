#include "tuner/workers/gpu_slots.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "drivers/cuda/handles.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/mpi_job.hpp"
#include "drivers/system/text.hpp"

namespace lt {

void serve_host_info(Channel& channel) {
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  HostInfo info{machine.data(), nvrtc_build()};
  const bool for_gpus = wire::decode<bool>(channel.receive().value());
  try {
    for (int index = 0; for_gpus && index < cuda::device_count(); ++index) {
      info.gpus.push_back({cuda::name_of(cuda::device_at(index)), cuda::uuid_of(cuda::device_at(index))});
    }
  } catch (const Error& error) {
    info.reason = error.what();
  }
  channel.send(wire::encode(info));
}

std::vector<HostInfo> ask_hosts(const Command& worker, MpiJob* mpi_job, bool for_gpus, const Checkpoint& checkpoint) {
  Command command = worker;
  command.back() = "about";
  std::vector<std::unique_ptr<WorkerLink>> links;
  for (int rank = 0; rank < (mpi_job != nullptr ? mpi_job->size() : 1); ++rank) {
    links.emplace_back(WorkerHost{mpi_job, rank}.start(command))->send(wire::encode(for_gpus));
  }
  std::vector<HostInfo> hosts;
  std::vector<std::string> mismatches;
  for (const std::unique_ptr<WorkerLink>& link : links) {
    while (!link->ready(Seconds(0.02))) checkpoint();
    const std::optional<std::string> answer = link->receive();
    if (!answer) fail(Cause::failed, "a worker ended before it could answer: {}", link->stop());
    const HostInfo& host = hosts.emplace_back(wire::decode<HostInfo>(*answer));
    if (host.nvrtc != hosts.front().nvrtc)
      mismatches.push_back(fmt::format("rank {} on {} has {}", hosts.size() - 1, host.machine, host.nvrtc));
  }
  if (!mismatches.empty())
    refuse({}, "every rank needs the same NVRTC as rank 0, {}, but {}", hosts.front().nvrtc, join(mismatches, "; "));
  return hosts;
}

std::vector<std::vector<GpuSlot>> slots_by_model(const std::vector<HostInfo>& hosts, MpiJob* mpi_job,
                                                 const std::optional<std::vector<int>>& indices) {
  std::set<std::string> taken;
  std::set<int> found;
  std::map<std::string, std::vector<GpuSlot>> models;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    const std::vector<GpuIdentity>& gpus = hosts[static_cast<std::size_t>(rank)].gpus;
    for (int index = 0; index < std::ssize(gpus); ++index) {
      const auto& [name, uuid] = gpus[static_cast<std::size_t>(index)];
      found.insert(index);
      if ((!indices || std::ranges::count(*indices, index) > 0) && taken.insert(uuid).second)
        models[name].push_back({{mpi_job, rank}, index});
    }
  }
  if (found.empty())
    fail(Cause::no_gpu, "{}{}", hosts.size() > 1 ? "no rank has a usable GPU; on rank 0: " : "", hosts.front().reason);
  for (const int index : indices.value_or(std::vector<int>())) {
    if (!found.contains(index)) fail(Cause::no_gpu, "there is no GPU {}: the driver sees {}", index, found.size());
  }
  std::vector<std::vector<GpuSlot>> groups;
  groups.reserve(models.size());
  for (auto& [name, slots] : models) groups.push_back(std::move(slots));
  return groups;
}

}  // namespace lt
