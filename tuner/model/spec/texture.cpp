#include "tuner/model/spec/texture.hpp"

#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr std::int64_t pitch_alignment = 32;
constexpr std::int64_t usual_pitch_alignment = 512;  // as cudaMallocPitch has it
constexpr std::int64_t max_pitch_bytes = 2'097'120;

struct TextureLimit {
  Dim3 shape;
  std::string_view what;
};

// Every GPU from sm_70 on has these.
TextureLimit limit_of(const Texture& texture) {
  if (texture.resource == Resource::linear) return {{1 << 28}, "in linear memory"};
  if (texture.resource == Resource::pitched) return {{131'072, 65'000}, "in pitched memory"};
  if (texture.depth > 0) return {{16'384, 16'384, 16'384}, "of three dimensions"};
  if (texture.height > 0) return {{131'072, 65'536}, "of two dimensions"};
  return {{texture.is_surface ? 32'768 : 131'072}, "in a one-dimensional array"};
}

void check_texels(const ArgumentBinding& binding, const NumberType& number) {
  const TextureRule& rule = *binding.argument.texture;
  const Location& location = binding.argument.location;
  const bool has_format =
      bytes_of(number.scalar) <= 4 && number.scalar != Scalar::bfloat16 && !is_float8(number.scalar);
  if (!has_format || number.lanes == 3 || number.lanes > 4) {
    refuse(location,
           "{} cannot be a {} of {}; it takes 1, 2 or 4 channels of float32, float16 or integers up to 32 bits",
           binding.label, kind_of(rule), to_string(number));
  }
  const bool is_filtered = rule.sampler.filter == Filter::linear && rule.resource != Resource::linear;
  if (is_filtered && rule.sampler.read == ReadMode::element && !is_float(number.scalar)) {
    refuse(location, R"({} holds integers, which a linear filter takes only with read = "normalized")", binding.label);
  }
}

std::int64_t pitch_of(const Bindings& scope, const ArgumentBinding& binding, std::int64_t row_bytes) {
  const std::optional<Expression>& rule = binding.argument.texture->pitch_bytes;
  const std::int64_t step =
      row_bytes + usual_pitch_alignment > max_pitch_bytes ? pitch_alignment : usual_pitch_alignment;
  const std::int64_t pitch = rule ? rule->integer(scope) : (row_bytes + step - 1) / step * step;
  if (pitch < row_bytes || pitch > max_pitch_bytes || pitch % pitch_alignment != 0) {
    refuse(rule ? rule->location() : binding.argument.location,
           "{} has a pitch of {} bytes; it must be a multiple of {}, from the {} of a row up to {}", binding.label,
           pitch, pitch_alignment, row_bytes, max_pitch_bytes);
  }
  return pitch;
}

}  // namespace

Resource usual_resource(const Texture& texture) {
  const Sampler& sampler = texture.sampler;
  const bool is_plain = sampler.filter == Filter::point && sampler.address == AddressModes{} && !sampler.normalized;
  return is_plain && texture.height == 0 && !texture.is_surface ? Resource::linear : Resource::array;
}

Texture texture_of(const Bindings& scope, const ArgumentBinding& binding, const NumberType& number,
                   std::int64_t elements) {
  check_texels(binding, number);
  const TextureRule& rule = *binding.argument.texture;
  const Location& location = binding.argument.location;
  const Dim3 shape = rule.shape.empty() ? Dim3{elements} : evaluate(rule.shape, scope);
  if (std::min({shape.x, shape.y, shape.z}) < 1)
    refuse(location, "{} is an empty {}, of {}", binding.label, kind_of(rule), to_string(shape));

  Texture texture{.width = shape.x,
                  .height = rule.shape.size() > 1 ? shape.y : 0,
                  .lanes = number.lanes,
                  .sampler = rule.sampler,
                  .depth = rule.shape.size() > 2 ? shape.z : 0,
                  .is_surface = rule.is_surface};
  texture.resource = rule.resource.value_or(usual_resource(texture));
  const auto [most, what] = limit_of(texture);
  if (shape.x > most.x || shape.y > most.y || shape.z > most.z) {
    refuse(location, "{0} is a {1} of {2} elements, but the GPU's limit for a {1} {3} is {4}", binding.label,
           kind_of(rule), to_string(shape), what, to_string(most));
  }
  if (shape.volume() != elements)
    refuse(location, "{} has {} elements, but its {} is {}", binding.label, elements, kind_of(rule), to_string(shape));
  if (texture.resource == Resource::pitched) {
    texture.pitch_bytes =
        pitch_of(scope, binding, shape.x * number.lanes * static_cast<std::int64_t>(bytes_of(number.scalar)));
  }
  return texture;
}

}  // namespace lt
