#include "drivers/system/resource_limits.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

namespace lt {
namespace {

// The folders of this process's control groups and of those above them, whose limits hold for it too.
std::vector<Path> control_groups(const Path& root) {
  std::vector<Path> folders;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    folders.push_back(root / "sys/fs/cgroup" / controllers);
    for (const Path& part : Path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

// The numbers that a file starts with. "max" and -1 mean that there is no limit, and give none.
std::vector<std::int64_t> limits_in(const Path& file) {
  std::vector<std::int64_t> numbers;
  std::ifstream words(file);
  for (std::int64_t number = 0; words >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

}  // namespace

int usable_cores(const Path& root) {
  cpu_set_t allowed;
  std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  for (const Path& group : control_groups(root)) {
    std::vector<std::int64_t> quota_and_period;
    for (const char* file : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"})
      std::ranges::copy(limits_in(group / file), std::back_inserter(quota_and_period));
    if (quota_and_period.size() == 2) cores = std::min(cores, (quota_and_period[0] - 1) / quota_and_period[1] + 1);
  }
  return static_cast<int>(cores);
}

std::uint64_t usable_memory_bytes(const Path& root) {
  std::int64_t bytes = INT64_MAX;
  std::ifstream words(root / "proc/meminfo");
  for (std::string word; words >> word;) {
    if (std::int64_t kib = 0; word == "MemAvailable:" && words >> kib) bytes = kib << 10;
  }
  for (const Path& group : control_groups(root)) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      for (const std::int64_t limit : limits_in(group / file)) bytes = std::min(bytes, limit);
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

std::uint64_t resident_bytes_of(pid_t process) {
  std::uint64_t pages = 0;
  std::uint64_t resident = 0;
  std::uint64_t mapped = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> pages >> resident >> mapped;
  std::uint64_t bytes = (resident - std::min(resident, mapped)) * static_cast<std::uint64_t>(getpagesize());
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", process));
  for (pid_t child = 0; children >> child;) bytes += resident_bytes_of(child);
  return bytes;
}

}  // namespace lt
