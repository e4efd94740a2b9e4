#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tuner/model/space/config.hpp"
#include "tuner/model/spec/spec.hpp"

// A config with every rule evaluated: all that a GPU needs to run it.
namespace lt {

// What the compiled kernel uses and demands.
struct Resources {
  int registers = 0;
  int spill_bytes = 0;
  int static_shared_bytes = 0;
  int barriers = 0;
  std::optional<int> max_threads;
  std::optional<Dim3> required_block;
  std::optional<Dim3> required_cluster;
  std::optional<Dim3> grid_unit;  // the cluster that its grid counts in place of blocks
};

// A texture object or a surface object over a buffer's elements.
struct Texture {
  std::int64_t width = 0;
  std::int64_t height = 0;  // 0: one-dimensional
  int lanes = 1;
  Sampler sampler;
  std::int64_t depth = 0;  // 0: fewer than three dimensions
  Resource resource = Resource::linear;
  std::int64_t pitch_bytes = 0;
  bool is_surface = false;
  bool operator==(const Texture&) const = default;
};

// `count` addresses in a buffer's data, which lie inside the buffer named `into`.
struct StoredPointers {
  std::string into;
  std::int64_t at_byte = 0;
  std::int64_t skip_bytes = 0;
  std::int64_t count = 0;
  std::int64_t every_bytes = 0;
  std::int64_t stride_bytes = 0;
  bool operator==(const StoredPointers&) const = default;
};

// Equal buffers hold equal data before a launch.
struct Buffer {
  std::string name;
  Scalar scalar = Scalar::float32;
  std::int64_t count = 0;  // of scalars
  Fill fill = Fill::random;
  std::uint64_t low =
      0;  // the constant, or the least random integer, as the scalar's bits; for random floats, a double's
  std::uint64_t high = 0;  // how many integers there are to draw from; for random floats, the bound as a double's bits
  std::string file;        // replaces the fill
  std::string contents;    // likewise
  std::string expected;
  Memory memory = Memory::device;
  std::optional<Texture> texture;
  Compare compare = Compare::each;
  std::vector<StoredPointers> pointers;  // written over the data
  std::optional<std::uint64_t> address;  // where it must lie on the device

  std::size_t bytes() const { return static_cast<std::size_t>(count) * bytes_of(scalar); }
  bool operator==(const Buffer&) const = default;
};

struct Arguments {
  std::vector<Buffer> buffers;
  std::vector<ArgumentBytes> parameters;
  std::vector<Constant> constants;
};

// Other random numbers for the same buffers.
struct Randomness {
  std::uint64_t seed = 0;
  bool jitter = false;  // the last bits of floats change too, which shows how far rounding can move an output

  bool operator==(const Randomness&) const = default;
};

struct Candidate {
  Config config;
  std::string cubin;
  std::string symbol;
  std::vector<std::string> variables;  // the module's __device__ symbols, which a launch may change
  std::string code_hash;
  Resources resources;
  Launch launch;
  Arguments arguments;
  Randomness randomness;
  ContextLimits limits;
};

// Equal for candidates with equal code, launch and arguments. Journals hold it, so it must never change.
std::string launch_hash(const Candidate& candidate);

}  // namespace lt
