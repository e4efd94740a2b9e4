#include <cuda.h>

#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/program/capture/capture_draft.hpp"

namespace lt::plugin {

NumberType element_of(const cuda::TextureFacts& texture) {
  static const std::map<int, Scalar> scalars{
      {CU_AD_FORMAT_UNSIGNED_INT8, Scalar::uint8},   {CU_AD_FORMAT_SIGNED_INT8, Scalar::int8},
      {CU_AD_FORMAT_UNSIGNED_INT16, Scalar::uint16}, {CU_AD_FORMAT_SIGNED_INT16, Scalar::int16},
      {CU_AD_FORMAT_UNSIGNED_INT32, Scalar::uint32}, {CU_AD_FORMAT_SIGNED_INT32, Scalar::int32},
      {CU_AD_FORMAT_HALF, Scalar::float16},          {CU_AD_FORMAT_FLOAT, Scalar::float32}};
  return {scalars.at(texture.format), texture.channels};
}

std::vector<draft::Line> texture_lines(const cuda::TextureFacts& texture) {
  List shape;
  for (const std::int64_t extent : {texture.width, texture.height, texture.depth}) {
    if (extent > 0) shape.emplace_back().data = extent;
  }
  const draft::Line type{"type", in_quotes(to_string(element_of(texture)))};
  if (texture.is_surface) return {type, {"surface", to_string(Value{shape})}};

  const auto word = [](auto choice) { return in_quotes(to_string(choice)); };
  const Resource resource = texture.resource == CU_RESOURCE_TYPE_LINEAR    ? Resource::linear
                            : texture.resource == CU_RESOURCE_TYPE_PITCH2D ? Resource::pitched
                                                                           : Resource::array;
  std::vector<std::string> keys{"shape = " + to_string(Value{shape}), "resource = " + word(resource)};
  if (resource == Resource::pitched) keys.push_back(fmt::format("pitch_bytes = {}", texture.pitch_bytes));
  // Linear memory is fetched by index, whatever its sampler says.
  if (resource != Resource::linear) {
    const auto modes = std::span(texture.address_modes).first(shape.size());
    keys.push_back("filter = " + word(static_cast<Filter>(texture.filter)));
    keys.push_back("address = [" + join(modes, ", ", [&](int mode) { return word(static_cast<Address>(mode)); }) + "]");
    if (std::ranges::count(modes, CU_TR_ADDRESS_MODE_BORDER) > 0)
      keys.push_back("border = [" + join(texture.border, ", ", [](double part) { return to_string(Value{part}); }) +
                     "]");
    if ((texture.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0) keys.emplace_back("normalized = true");
  }
  if (const Scalar scalar = element_of(texture).scalar; !is_float(scalar) && bytes_of(scalar) < 4)
    keys.push_back("read = " +
                   word((texture.flags & CU_TRSF_READ_AS_INTEGER) != 0 ? ReadMode::element : ReadMode::normalized));
  if ((texture.flags & CU_TRSF_SRGB) != 0) keys.emplace_back("srgb = true");
  return {type, {"texture", "{ " + join(keys, ", ") + " }"}};
}

}  // namespace lt::plugin
