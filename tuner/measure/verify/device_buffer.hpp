#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/measure/harness.hpp"
#include "tuner/measure/verify/device_texture.hpp"
#include "tuner/model/spec/candidate.hpp"

namespace lt {

// A buffer on the GPU, between two guard bands, that can be put back to its original data. One with an
// `address` has no guards, and lies in a FixedMemory.
class DeviceBuffer {
 public:
  // `index` gives its guards a pattern of their own, so that copying past the end of two buffers shows.
  DeviceBuffer(const Buffer& buffer, const Randomness& randomness, std::size_t index, Harness& harness);

  // With its guards, and a texture's copy.
  static std::size_t allocated_bytes(const Buffer& buffer);

  const Buffer& buffer() const { return buffer_; }
  View view() const;
  // What a kernel is given: the address, or the texture or surface object.
  std::uint64_t handle() const { return texture_ ? texture_->handle() : view().address; }

  // Takes where the buffer of each of its `pointers` starts.
  void aim_pointers(std::vector<CUdeviceptr> targets);

  // Generated data is generated again and takes no room. Data from a file needs a copy to be restored at GPU speed.
  void keep_copy();
  void restore() const;
  void restore_guards() const;
  // Brings what a kernel wrote to a surface into the view.
  void collect() const;

  void check_guards(std::size_t slot) const;
  // Says where, if `check_guards` found a write.
  std::optional<std::string> overrun(const BufferStats& stats) const;

  void checksum(std::size_t slot) const { harness_.checksum(with_guards_, slot); }
  bool changed(const BufferStats& stats) const { return stats.checksum != original_checksum_; }

 private:
  void start_over();
  void restore_data() const;
  View guard_before() const;
  View guard_after() const;

  Buffer buffer_;
  Randomness randomness_;
  Harness& harness_;
  std::uint64_t guard_pattern_;
  cuda::Memory memory_;
  cuda::Span with_guards_;
  cuda::Memory copy_;
  std::optional<DeviceTexture> texture_;
  std::vector<CUdeviceptr> targets_;
  std::uint64_t original_checksum_ = 0;
};

// The numbers of an .npy file, on the GPU.
cuda::Memory upload_npy(const std::string& path, const cuda::Stream& stream);

}  // namespace lt
