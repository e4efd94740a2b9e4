#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "drivers/cuda/handles.hpp"
#include "drivers/cuda/nvrtc.hpp"
#include "tuner/measure/harness.cuh"
#include "tuner/model/device/device.hpp"
#include "tuner/model/spec/candidate.hpp"
#include "tuner/model/spec/spec.hpp"

namespace lt {

using harness::BufferStats;
using harness::View;

// What compiles harness.cu.
CompileRequest harness_source(int arch);

inline Scalar scalar_of(const View& view) { return static_cast<Scalar>(view.scalar); }
inline cuda::Span span_of(const View& view) {
  return {view.address, static_cast<std::size_t>(view.count) * bytes_of(scalar_of(view))};
}
inline View view_of(cuda::Span span, Scalar scalar) {
  return {span.address, static_cast<long long>(span.bytes / bytes_of(scalar)), static_cast<int>(scalar)};
}

// The stream that all work runs on, and the kernels of harness.cu. Launches only queue work; `stats` waits for it.
class Harness {
 public:
  Harness(const std::string& cubin, Device device);

  const cuda::Stream& stream() const { return stream_; }

  void fill(const View& view, Fill kind, std::uint64_t low = 0, std::uint64_t high = 0,
            const Randomness& randomness = {}) const;
  // `holder` and `target` are where the two buffers start.
  void store_pointers(CUdeviceptr holder, const StoredPointers& pointers, CUdeviceptr target) const;
  void sort(const View& view) const;
  void evict(cuda::Span zeroed) const;
  void gate(harness::GateFlags* flags, std::uint64_t timeout_ns) const;
  // Holds the stream for so many cycles of an SM.
  void delay(std::int64_t cycles) const;

  void poison_shared(std::uint32_t pattern) const;
  // For some milliseconds, beside whatever the stream runs next. Each round starves other warps.
  void disturb_scheduling(int round, std::optional<int> carveout) const;
  void launch_known_race() const;

  // Each of these adds to the statistics in one of the slots that `clear` prepares.
  void clear(std::size_t slots);
  void checksum(cuda::Span span, std::size_t slot) const;
  void check_guard(const View& guard, std::uint64_t pattern, long long first, std::size_t slot) const;
  void compare(const View& actual, const View& expected, harness::Range range, const harness::Limits& limits,
               std::size_t slot) const;
  void sum_differences(const View& actual, const View& expected, harness::Range range, std::size_t slot) const;
  void fold(const View& view, std::size_t slot) const;
  std::vector<BufferStats> stats() const;

  // These wait for their answer.
  harness::ExponentHistogram count_exponents(const View& before, const View& after, harness::Range range) const;
  std::uint64_t bits_at(const View& view, long long index) const;

  // The share of a short while in which the GPU served other processes.
  double preempted_share() const;

 private:
  template <class... Values>
  void launch(const char* kernel, const Launch& shape, const cuda::Stream& stream, Values... values) const;
  template <class... Values>
  void run(const char* kernel, long long threads, Values... values) const;
  CUdeviceptr address_of(std::size_t slot) const { return stats_.span().address + slot * sizeof(BufferStats); }

  cuda::Module module_;
  cuda::Stream stream_;
  cuda::Stream side_stream_;
  Device device_;
  cuda::Memory stats_;
  std::size_t slots_ = 0;
};

}  // namespace lt
