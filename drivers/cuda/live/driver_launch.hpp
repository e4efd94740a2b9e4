#pragma once

#include <cuda.h>

#include "drivers/cuda/live/live_launch.hpp"

namespace lt::cuda {

// Any of the driver's calls that launch a kernel, in the form of the most general one.
struct LaunchCall {
  const char* symbol = nullptr;
  CUfunction function = nullptr;  // or a CUkernel, which the driver takes in its place
  CUlaunchConfig config{};
  bool cooperative = false;
  void** parameters = nullptr;
  void** extra = nullptr;
};

// The other way to pass parameters: laid out in one buffer, which a launch's `extra` names.
std::string_view packed_parameters(void** extra);

// Asks the driver that the program has loaded.
class DriverLaunch : public LiveLaunch {
 public:
  explicit DriverLaunch(const LaunchCall& call) : call_(call) {}

  std::string_view symbol() const override { return call_.symbol; }
  bool joins_a_graph() const override;
  LaunchFacts facts() const override;
  std::pair<Dim3, Dim3> grid_and_block() const override {
    const CUlaunchConfig& config = call_.config;
    return {{config.gridDimX, config.gridDimY, config.gridDimZ},
            {config.blockDimX, config.blockDimY, config.blockDimZ}};
  }
  std::optional<Allocation> allocation_at(std::uint64_t address) const override;
  std::optional<TextureFacts> texture(std::uint64_t handle) const override;
  std::string read_texture(std::uint64_t handle) const override;
  std::optional<std::uint64_t> variable(const std::string& symbol) const override;
  std::string read(std::uint64_t address, std::size_t bytes) const override;

 protected:
  void set_stream(CUstream stream) { call_.config.hStream = stream; }

 private:
  CUfunction function() const;
  std::vector<std::string> parameters() const;

  LaunchCall call_;
};

}  // namespace lt::cuda
