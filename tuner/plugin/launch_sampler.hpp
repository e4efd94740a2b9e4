#pragma once

#include <map>
#include <mutex>
#include <set>

#include "tuner/plugin/messages/messages.hpp"

namespace lt::plugin {

// Keeps a bounded sample of each kernel's launches, with their arguments. Any thread may call it.
class LaunchSampler {
 public:
  void add(const cuda::LiveLaunch& launch);
  std::vector<KernelSamples> samples();

 private:
  struct Kernel {
    std::string library;
    std::uint64_t direct_launches = 0;
    std::uint64_t all_launches = 0;
    std::set<std::pair<Dim3, Dim3>> shapes;
    std::vector<SampledLaunch> firsts;
    std::map<std::uint64_t, SampledLaunch> others;  // by a random number; the lowest stay
  };

  std::mutex mutex_;
  std::map<std::string, Kernel, std::less<>> kernels_;
};

}  // namespace lt::plugin
