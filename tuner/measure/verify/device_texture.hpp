#pragma once

#include <optional>

#include "tuner/measure/harness.hpp"

namespace lt {

// A texture object or a surface object for `data`, whose rows have no gaps. Unless its resource is linear, it has a
// copy.
class DeviceTexture {
 public:
  DeviceTexture(const Texture& texture, const View& data, const cuda::Stream& stream);

  // What that copy takes.
  static std::size_t allocated_bytes(const Buffer& buffer);

  std::uint64_t handle() const { return texture_.is_surface ? surface_object_.get() : texture_object_.get(); }

  // These queue a copy: from the data to the resource, and back from one that a kernel can write.
  void upload() const;
  void collect() const;

 private:
  CUDA_RESOURCE_DESC make_resource();

  Texture texture_;
  View data_;
  const cuda::Stream& stream_;
  std::optional<cuda::Array> array_;
  cuda::Memory pitched_;
  cuda::TextureObject texture_object_;
  cuda::SurfaceObject surface_object_;
};

}  // namespace lt
