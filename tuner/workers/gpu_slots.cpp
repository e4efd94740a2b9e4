#include "tuner/measure/seats.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "drivers/cluster.hpp"
#include "drivers/cuda.hpp"
#include "drivers/toolkit.hpp"
#include "tuner/model/text.hpp"

namespace lt {

void serve_about(Channel& channel) {
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  About about{machine.data(), nvrtc_build()};
  const bool for_gpus = wire::decode<bool>(channel.receive().value());
  try {
    for (int index = 0; for_gpus && index < cuda::device_count(); ++index) {
      about.gpus.push_back({cuda::name_of(cuda::device_at(index)), cuda::uuid_of(cuda::device_at(index))});
    }
  } catch (const Error& error) {
    about.obstacle = error.what();
  }
  channel.send(wire::encode(about));
}

std::vector<About> ask_hosts(const Command& worker, Cluster* cluster, bool for_gpus, const Checkpoint& checkpoint) {
  Command command = worker;
  command.back() = "about";
  std::vector<std::unique_ptr<Link>> links;
  for (int rank = 0; rank < (cluster != nullptr ? cluster->size() : 1); ++rank) {
    links.emplace_back(Host{cluster, rank}.start(command))->send(wire::encode(for_gpus));
  }
  std::vector<About> hosts;
  std::vector<std::string> strangers;
  for (const std::unique_ptr<Link>& link : links) {
    while (!link->ready(Seconds(0.02))) checkpoint();
    const std::optional<std::string> answer = link->receive();
    if (!answer) fail(Cause::failed, "a worker ended before it could answer: {}", link->stop());
    const About& host = hosts.emplace_back(wire::decode<About>(*answer));
    if (host.nvrtc != hosts.front().nvrtc)
      strangers.push_back(fmt::format("rank {} on {} has {}", hosts.size() - 1, host.machine, host.nvrtc));
  }
  if (!strangers.empty())
    refuse({}, "every rank needs the same NVRTC as rank 0, {}, but {}", hosts.front().nvrtc, join(strangers, "; "));
  return hosts;
}

std::vector<std::vector<Seat>> seats_by_model(const std::vector<About>& hosts, Cluster* cluster,
                                              const std::optional<std::vector<int>>& indices) {
  std::set<std::string> seated;
  std::set<int> found;
  std::map<std::string, std::vector<Seat>> models;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    const std::vector<GpuIdentity>& gpus = hosts[static_cast<std::size_t>(rank)].gpus;
    for (int index = 0; index < std::ssize(gpus); ++index) {
      const auto& [name, uuid] = gpus[static_cast<std::size_t>(index)];
      found.insert(index);
      if ((!indices || std::ranges::count(*indices, index) > 0) && seated.insert(uuid).second)
        models[name].push_back({{cluster, rank}, index});
    }
  }
  if (found.empty())
    fail(Cause::no_gpu, "{}{}", hosts.size() > 1 ? "no rank has a usable GPU; on rank 0: " : "",
         hosts.front().obstacle);
  for (const int index : indices.value_or(std::vector<int>())) {
    if (!found.contains(index)) fail(Cause::no_gpu, "there is no GPU {}: the driver sees {}", index, found.size());
  }
  std::vector<std::vector<Seat>> groups;
  groups.reserve(models.size());
  for (auto& [name, seats] : models) groups.push_back(std::move(seats));
  return groups;
}

}  // namespace lt
