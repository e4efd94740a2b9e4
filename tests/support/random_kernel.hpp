#pragma once

#include <fmt/core.h>

#include <array>
#include <random>
#include <string>

namespace lt::testing {

// `k(unsigned* out, const unsigned* in, int width, int height, int step)`, whose threads each write one number. It has
// branches that part its threads, loops, early returns, a local array and calls.
class RandomKernel {
 public:
  // Unless `sees_block`, it knows its position only as x and y.
  RandomKernel(unsigned seed, bool sees_block) : random_(seed), sees_block_(sees_block) {}

  std::string source() {
    const std::string body = statements(3);
    return fmt::format(R"(__device__ __noinline__ unsigned mix(unsigned v) {{ return v * 2654435761u ^ v >> 13; }}
__global__ void k(unsigned* out, const unsigned* in, int width, int height, int step) {{
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = threadIdx.y + blockDim.y * blockIdx.y;
  if (x >= width || y >= height) return;
  unsigned* const own = out + y * width + x;
  unsigned a = in[y * width + x] + 7 * x + {}, b = y, local[8] = {{1, 2, 3}};
  *own = a;
  {}
  *own += a ^ b ^ local[a % 8];
}})",
                       sees_block_ ? raw_position() : "0", body);
  }

  // The same arguments, for blocks of at most 96 threads that exchange numbers through static and dynamic shared
  // memory, shuffles and barriers. It takes 4 bytes of dynamic shared memory for each thread.
  std::string cooperating_source() {
    may_return_ = false;
    std::string body;
    for (int phase = 0; phase < 3; ++phase) {
      body += statements(2);
      body += exchange();
    }
    may_return_ = true;
    return fmt::format(R"(__device__ __noinline__ unsigned mix(unsigned v) {{ return v * 2654435761u ^ v >> 13; }}
__global__ void k(unsigned* out, const unsigned* in, int width, int height, int step) {{
  __shared__ unsigned fixed[96], count;
  extern __shared__ unsigned dynamic[];
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = threadIdx.y + blockDim.y * blockIdx.y;
  const unsigned t = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
  unsigned* const own = out + y * width + x;
  unsigned a = in[y * width + x], b = y, local[8] = {{1, 2, 3}};
  {}
  {}
  *own += a ^ b ^ local[a % 8];
}})",
                       body, statements(2));
  }

 private:
  std::string exchange() {
    constexpr std::array forms{"fixed[t] = a; __syncthreads(); b += fixed[b % threads]; __syncthreads();",
                               "for (int turn = 0; turn < step; ++turn) { dynamic[t] = b; __syncthreads(); b ^= "
                               "dynamic[(t + 7) % threads] + a; __syncthreads(); }",
                               "if (t < 32) a += __shfl_xor_sync(~0u, b, 5);", "a += __syncthreads_count(b % 3);",
                               "if (t == 0) count = 0; __syncthreads(); if (a % 2) atomicAdd(&count, b); "
                               "__syncthreads(); a += count; __syncthreads();"};
    return fmt::format("\n{}\n", forms.at(below(forms.size())));
  }

  std::size_t below(std::size_t count) { return random_() % count; }

  std::string raw_position() {
    constexpr std::array forms{"threadIdx.x",
                               "blockIdx.x * 32 + threadIdx.x",
                               "blockIdx.y * blockDim.x + threadIdx.y",
                               "blockDim.x * blockDim.y",
                               "gridDim.x",
                               "(blockIdx.x ^ blockIdx.y)",
                               "(x - threadIdx.x)",
                               "gridDim.x * blockDim.y"};
    return forms.at(below(forms.size()));
  }

  std::string value(int depth) {
    constexpr std::array leaves{"a", "b", "x", "y", "step", "width", "5u"};
    if (depth == 0) return sees_block_ && below(5) == 0 ? "(" + raw_position() + ")" : leaves.at(below(leaves.size()));
    const std::string one = value(depth - 1);
    const std::string other = value(static_cast<int>(below(static_cast<std::size_t>(depth))));
    switch (below(8)) {
      case 0: return fmt::format("in[unsigned({}) % (width * height)]", one);
      case 1: return fmt::format("mix({})", one);
      case 2: return fmt::format("local[unsigned({}) % 8]", one);
      case 3: return fmt::format("(unsigned({}) / step)", one);
      case 4: return fmt::format("__float_as_uint(sinf(unsigned({})))", one);
      default: return fmt::format("(unsigned({}) {} {})", one, "+*^"[below(3)], other);
    }
  }

  std::string statement(int depth) {
    const std::string number = value(2);
    if (depth == 0) return fmt::format("{} += {};", below(2) == 0 ? "a" : "b", number);
    const std::string inner = statements(depth - 1);
    switch (below(5)) {
      case 0: return fmt::format("if ({} % 3) {{ {} }} else b ^= a;", number, inner);
      case 1: return fmt::format("for (unsigned left = unsigned({}) % 4; left > 0; --left) {{ {} }}", number, inner);
      case 2: return fmt::format("for (int turn = 0; turn < step; ++turn) {{ {} }}", inner);
      case 3:
        return fmt::format("if (unsigned({}) % 17 == 1) {{ *own += a; {} }} {}", number, may_return_ ? "return;" : "",
                           inner);
      default: return fmt::format("local[unsigned({}) % 8] += a; {}", number, inner);
    }
  }

  std::string statements(int depth) {
    const std::string first = statement(depth);
    return first + "\n" + statement(depth / 2);
  }

  std::mt19937 random_;
  bool sees_block_;
  bool may_return_ = true;
};

}  // namespace lt::testing
