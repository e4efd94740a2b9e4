#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "drivers/cuda.hpp"

struct CUpti_Profiler_Host_Object;  // NOLINT(readability-identifier-naming): CUPTI's name

namespace lt::cuda {

// Reads hardware counters through CUPTI's range profiler, which is loaded at run time.
// Where they cannot be read, it fails with the cause and the remedy.
class Profiler {
 public:
  Profiler(const Context& context, std::vector<std::string> metrics);

  // One value for each metric, of the one kernel that `launch` runs. CUPTI replays it as often as the metrics need,
  // and restores memory in between. The profiler slows launches, so it is enabled only inside this call.
  std::vector<double> read(const std::function<void()>& launch) const;

 private:
  std::vector<const char*> names() const;

  CUcontext context_;
  std::vector<std::string> metrics_;
  std::shared_ptr<CUpti_Profiler_Host_Object> host_;
  std::vector<std::uint8_t> config_;
};

}  // namespace lt::cuda
