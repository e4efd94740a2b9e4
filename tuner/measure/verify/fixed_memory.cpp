#include "tuner/measure/verify/fixed_memory.hpp"

#include <algorithm>

namespace lt {
namespace {

// A driver that manages addresses in larger pieces than it maps may follow a hint only to the start of one.
constexpr std::size_t coarse_granule_bytes = 32 << 20;

// Gives the first span that cannot be had, and then keeps none.
std::optional<cuda::Span> reserve_all(const std::vector<cuda::Span>& spans,
                                      std::vector<cuda::Reservation>& reservations) {
  for (const cuda::Span& span : spans) {
    std::optional<cuda::Reservation> reservation = cuda::reserve_addresses(span);
    if (!reservation) {
      reservations.clear();
      return span;
    }
    reservations.push_back(*std::move(reservation));
  }
  return std::nullopt;
}

}  // namespace

std::vector<cuda::Span> granules_of(const std::vector<Buffer>& buffers, std::size_t granule_bytes) {
  std::vector<cuda::Span> exact;
  for (const Buffer& buffer : buffers) {
    if (buffer.address && buffer.count > 0) exact.push_back({*buffer.address, buffer.bytes()});
  }
  std::ranges::sort(exact, {}, &cuda::Span::address);
  std::vector<cuda::Span> runs;
  for (const auto& [address, bytes] : exact) {
    const CUdeviceptr start = address / granule_bytes * granule_bytes;
    const CUdeviceptr end = (address + bytes + granule_bytes - 1) / granule_bytes * granule_bytes;
    if (runs.empty() || runs.back().address + runs.back().bytes < start) runs.push_back({start, 0});
    runs.back().bytes = std::max<std::size_t>(runs.back().bytes, end - runs.back().address);
  }
  return runs;
}

FixedMemory::FixedMemory(const std::vector<Buffer>& buffers) {
  if (granules_of(buffers, 1).empty()) return;
  granule_bytes_ = cuda::mapping_granularity();
  spans_ = granules_of(buffers, granule_bytes_);
  const std::optional<cuda::Span> taken = reserve_all(spans_, reservations_);
  if (taken && reserve_all(granules_of(buffers, std::max(granule_bytes_, coarse_granule_bytes)), reservations_)) {
    const Buffer& buffer = *std::ranges::find_if(buffers, [&](const Buffer& one) {
      return one.address >= taken->address && one.address < taken->address + taken->bytes;
    });
    fail(Cause::bad_input,
         "cannot place '{}' at the address {:#x}: the range from {:#x} to {:#x} is in use in this process, or beyond "
         "what the GPU can address. Each process lays its memory out anew, so another run may succeed; else capture "
         "again",
         buffer.name, buffer.address.value_or(0), taken->address, taken->address + taken->bytes);
  }
}

const std::vector<cuda::Span>& FixedMemory::map() {
  for (const cuda::Span& span : spans_) mappings_.push_back(cuda::map_memory(span));
  return spans_;
}

}  // namespace lt
