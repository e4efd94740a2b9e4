#pragma once

#include <vector>

#include "drivers/cuda/handles.hpp"
#include "tuner/model/spec/candidate.hpp"

namespace lt {

// The runs of whole granules that hold the buffers which have an `address`, in rising order.
std::vector<cuda::Span> granules_of(const std::vector<Buffer>& buffers, std::size_t granule_bytes);

// Device memory at the addresses that buffers ask for.
class FixedMemory {
 public:
  // Only reserves the addresses. Refuses where this process cannot have them.
  explicit FixedMemory(const std::vector<Buffer>& buffers);

  // Puts memory behind them, and gives where that lies.
  const std::vector<cuda::Span>& map();

  // Whether these buffers need just the same memory.
  bool suits(const std::vector<Buffer>& buffers) const { return granules_of(buffers, granule_bytes_) == spans_; }

 private:
  std::size_t granule_bytes_ = 1;
  std::vector<cuda::Span> spans_;
  std::vector<cuda::Reservation> reservations_;
  std::vector<cuda::Mapping> mappings_;
};

}  // namespace lt
