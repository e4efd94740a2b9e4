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
};

struct Texture {
  std::int64_t width = 0;
  std::int64_t height = 0;  // 0: one-dimensional
  int lanes = 1;
  Sampler sampler;
  bool operator==(const Texture&) const = default;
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
};

}  // namespace lt
