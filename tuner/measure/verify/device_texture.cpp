#include "tuner/measure/verify/device_texture.hpp"

#include <algorithm>

namespace lt {
namespace {

CUarray_format format_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::int8: return CU_AD_FORMAT_SIGNED_INT8;
    case Scalar::int16: return CU_AD_FORMAT_SIGNED_INT16;
    case Scalar::int32: return CU_AD_FORMAT_SIGNED_INT32;
    case Scalar::uint16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case Scalar::uint32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case Scalar::float16: return CU_AD_FORMAT_HALF;
    case Scalar::float32: return CU_AD_FORMAT_FLOAT;
    default: return CU_AD_FORMAT_UNSIGNED_INT8;
  }
}

CUDA_TEXTURE_DESC description_of(const Sampler& sampler, Scalar scalar) {
  const auto mode = [](Address address) { return static_cast<CUaddress_mode>(address); };
  const ReadMode read =
      sampler.read.value_or(sampler.filter == Filter::point ? ReadMode::element : ReadMode::normalized);
  CUDA_TEXTURE_DESC description{
      .addressMode = {mode(sampler.address.x), mode(sampler.address.y), mode(sampler.address.z)},
      .filterMode = static_cast<CUfilter_mode>(sampler.filter)};
  if (read == ReadMode::element && !is_float(scalar)) description.flags |= CU_TRSF_READ_AS_INTEGER;
  if (sampler.normalized) description.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (sampler.srgb) description.flags |= CU_TRSF_SRGB;
  const std::size_t channels = std::min(sampler.border.size(), std::size(description.borderColor));
  std::ranges::transform(std::span(sampler.border).first(channels), std::begin(description.borderColor),
                         [](double channel) { return static_cast<float>(channel); });
  return description;
}

}  // namespace

DeviceTexture::DeviceTexture(const Texture& texture, const View& data, const cuda::Stream& stream)
    : texture_(texture), data_(data), stream_(stream) {
  const CUDA_RESOURCE_DESC resource = make_resource();
  const CUDA_TEXTURE_DESC sampler = description_of(texture.sampler, scalar_of(data));
  cuda::check(texture.is_surface ? cuda::api().surface_create(surface_object_.receive(), &resource)
                                 : cuda::api().texture_create(texture_object_.receive(), &resource, &sampler, nullptr));
}

std::size_t DeviceTexture::allocated_bytes(const Buffer& buffer) {
  if (!buffer.texture) return 0;
  const Texture& texture = *buffer.texture;
  return texture.resource == Resource::array ? buffer.bytes()
                                             : static_cast<std::size_t>(texture.pitch_bytes * texture.height);
}

CUDA_RESOURCE_DESC DeviceTexture::make_resource() {
  const CUarray_format format = format_of(scalar_of(data_));
  const auto channels = static_cast<unsigned>(texture_.lanes);
  const auto width = static_cast<std::size_t>(texture_.width);
  const auto height = static_cast<std::size_t>(texture_.height);
  if (texture_.resource == Resource::array) {
    const CUDA_ARRAY3D_DESCRIPTOR layout{width,  height,   static_cast<std::size_t>(texture_.depth),
                                         format, channels, texture_.is_surface ? CUDA_ARRAY3D_SURFACE_LDST : 0U};
    return array_.emplace(layout).resource();
  }
  CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_LINEAR, .res = {.reserved = {}}};
  if (texture_.resource == Resource::linear) {
    resource.res.linear = {data_.address, format, channels, span_of(data_).bytes};
    return resource;
  }
  const auto pitch_bytes = static_cast<std::size_t>(texture_.pitch_bytes);
  pitched_ = cuda::Memory(pitch_bytes * height);
  resource.resType = CU_RESOURCE_TYPE_PITCH2D;
  resource.res.pitch2D = {pitched_.span().address, format, channels, width, height, pitch_bytes};
  return resource;
}

void DeviceTexture::upload() const {
  if (array_) array_->copy_from(span_of(data_), stream_);
  if (texture_.resource != Resource::pitched) return;
  cuda::copy_to_pitched(pitched_.span().address, static_cast<std::size_t>(texture_.pitch_bytes), span_of(data_),
                        static_cast<std::size_t>(texture_.height), stream_);
}

void DeviceTexture::collect() const {
  if (array_ && texture_.is_surface) array_->copy_to(span_of(data_), stream_);
}

}  // namespace lt
