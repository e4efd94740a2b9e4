#pragma once

#include <gmock/gmock.h>

#include "tests/support/project.hpp"

namespace lt::testing {

// Smaller blocks are faster, and 256 is the default. The kernel uses shared memory.
class Audited : public Project {
 public:
  explicit Audited(const std::string& rules = "", const std::string& type = "float")
      : Project(rules + "\n" + std::string(four_blocks)) {
    script.time_us = "block_x";
    write("kernel.cu", "__global__ void scale(" + type + R"(* y, int n) {
  __shared__ float s[256];
  s[threadIdx.x] = y[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = s[n % 256];
}
__global__ void plain()" + type +
                           "* y, int n) { y[0] = n; }");
  }

  // `condition` is an expression of the script.
  void fail_where(const std::string& condition, const std::string& fate = "wrong") {
    script.audit = fmt::format("'{}' if stage != 'audit_reference' and ({}) else 'ok'", fate, condition);
  }
  std::int64_t winner() const { return result().best.at(0).config.block.x; }
};

}  // namespace lt::testing
