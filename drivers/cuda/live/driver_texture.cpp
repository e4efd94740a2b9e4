#include <algorithm>

#include "drivers/cuda/live/driver_launch.hpp"
#include "drivers/cuda/live/program_driver.hpp"

namespace lt::cuda {
namespace {

// 0 for the packed and the compressed formats.
std::size_t channel_bytes(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 4;
    default: return 0;
  }
}

std::optional<CUDA_RESOURCE_DESC> resource_of(std::uint64_t handle) {
  CUDA_RESOURCE_DESC resource{};
  const bool is_known = LT_DRIVER(cuSurfObjectGetResourceDesc)(&resource, handle) == CUDA_SUCCESS ||
                        LT_DRIVER(cuTexObjectGetResourceDesc)(&resource, handle) == CUDA_SUCCESS;
  return is_known ? std::optional(resource) : std::nullopt;
}

// As an array would have it.
CUDA_ARRAY3D_DESCRIPTOR shape_of(const CUDA_RESOURCE_DESC& resource) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): a width of 0 marks it as unknown
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY)
    require_success(LT_DRIVER(cuArray3DGetDescriptor)(&shape, resource.res.array.hArray));
  if (const auto& rows = resource.res.pitch2D; resource.resType == CU_RESOURCE_TYPE_PITCH2D)
    shape = {rows.width, rows.height, 0, rows.format, rows.numChannels};
  if (const auto& row = resource.res.linear; resource.resType == CU_RESOURCE_TYPE_LINEAR)
    shape = {row.sizeInBytes / std::max<std::size_t>(channel_bytes(row.format) * row.numChannels, 1), 0, 0, row.format,
             row.numChannels};
  if ((shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0) shape.Width = 0;
  return shape;
}

CUDA_MEMCPY3D whole_copy_of(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the caller gives the kinds of memory
  return {.WidthInBytes = shape.Width * shape.NumChannels * channel_bytes(shape.Format),
          .Height = std::max<std::size_t>(shape.Height, 1),
          .Depth = std::max<std::size_t>(shape.Depth, 1)};
}

}  // namespace

std::optional<TextureFacts> DriverLaunch::texture(std::uint64_t handle) const {
  const std::optional<CUDA_RESOURCE_DESC> resource = resource_of(handle);
  if (!resource) return std::nullopt;
  CUDA_TEXTURE_DESC sampler{};
  const CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(*resource);
  const CUDA_MEMCPY3D copy = whole_copy_of(shape);
  return TextureFacts{.is_surface = LT_DRIVER(cuTexObjectGetTextureDesc)(&sampler, handle) != CUDA_SUCCESS,
                      .resource = resource->resType,
                      .format = shape.Format,
                      .channels = static_cast<int>(shape.NumChannels),
                      .width = static_cast<std::int64_t>(shape.Width),
                      .height = static_cast<std::int64_t>(shape.Height),
                      .depth = static_cast<std::int64_t>(shape.Depth),
                      .pitch_bytes = resource->resType == CU_RESOURCE_TYPE_PITCH2D
                                         ? static_cast<std::int64_t>(resource->res.pitch2D.pitchInBytes)
                                         : 0,
                      .filter = sampler.filterMode,
                      .address_modes = {std::begin(sampler.addressMode), std::end(sampler.addressMode)},
                      .border = {std::begin(sampler.borderColor), std::end(sampler.borderColor)},
                      .flags = static_cast<int>(sampler.flags),
                      .bytes = copy.WidthInBytes * copy.Height * copy.Depth};
}

std::string DriverLaunch::read_texture(std::uint64_t handle) const {
  const CUDA_RESOURCE_DESC resource = resource_of(handle).value();
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR)
    return read(resource.res.linear.devPtr, whole_copy_of(shape_of(resource)).WidthInBytes);
  CUDA_MEMCPY3D copy = whole_copy_of(shape_of(resource));
  std::string data(copy.WidthInBytes * copy.Height * copy.Depth, '\0');
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = resource.res.array.hArray;
  } else {
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = resource.res.pitch2D.devPtr;
    copy.srcPitch = resource.res.pitch2D.pitchInBytes;
  }
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = data.data();
  copy.dstPitch = copy.WidthInBytes;
  copy.srcHeight = copy.dstHeight = copy.Height;
  const RelaxedCapture relaxed;
  require_success(LT_DRIVER(cuMemcpy3DAsync)(&copy, call_.config.hStream));
  require_success(LT_DRIVER(cuStreamSynchronize)(call_.config.hStream));
  return data;
}

}  // namespace lt::cuda
