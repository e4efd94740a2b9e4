#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/cuda/launch.hpp"

namespace lt::cuda {

struct LaunchFacts {
  std::string gpu_uuid;  // its raw bytes; a number means another GPU under another CUDA_VISIBLE_DEVICES
  std::uint64_t context = 0;
  Launch launch;
  int registers = 0;
  int max_threads = 0;
  int static_shared_bytes = 0;
  std::vector<std::string> parameters;  // the bytes of each
  std::int64_t heap_bytes = 0;
  std::int64_t stack_bytes = 0;
};

struct Allocation {
  enum class Kind : std::uint8_t { device, managed, host, other_gpu };
  std::uint64_t address = 0;
  std::size_t bytes = 0;
  Kind kind = Kind::device;
};

// A texture object or a surface object. The numbers that stand for a choice are those of cuda.h.
struct TextureFacts {
  bool is_surface = false;
  int resource = 0;
  int format = 0;
  int channels = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;  // 0: one-dimensional
  std::int64_t depth = 0;
  std::int64_t pitch_bytes = 0;
  int filter = 0;
  std::vector<int> address_modes;
  std::vector<double> border;
  int flags = 0;
  std::size_t bytes = 0;  // with no gaps between the rows; 0 for a kind that a spec cannot describe
};

// A launch that another program is making, seen from inside its call to the driver.
class LiveLaunch {
 public:
  virtual ~LiveLaunch() = default;

  virtual std::string_view symbol() const = 0;
  // Whether it is only being added to a graph, and will not run now.
  virtual bool joins_a_graph() const = 0;
  // Whether it has run as a node of a graph, which made copies of its data.
  virtual bool is_graph_node() const { return false; }
  virtual LaunchFacts facts() const = 0;
  // Far cheaper than those.
  virtual std::pair<Dim3, Dim3> grid_and_block() const = 0;

  virtual std::optional<Allocation> allocation_at(std::uint64_t address) const = 0;
  virtual std::optional<TextureFacts> texture(std::uint64_t handle) const = 0;
  virtual std::string read_texture(std::uint64_t handle) const = 0;
  // The address of a variable of the kernel's module.
  virtual std::optional<std::uint64_t> variable(const std::string& symbol) const = 0;
  // Waits for all that the launch's stream holds so far.
  virtual std::string read(std::uint64_t address, std::size_t bytes) const = 0;
};

}  // namespace lt::cuda
