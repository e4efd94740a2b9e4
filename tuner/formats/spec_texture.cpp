#include "tuner/formats/spec_rules.hpp"

namespace lt {
namespace {

// The last one stands for the axes after it too.
AddressModes read_address_modes(const Document& part) {
  const std::span<const Document> modes = part.items();
  if (modes.empty() || modes.size() > 3) part.wrong_type("an address mode, or one for each axis");
  const auto mode = [&](std::size_t axis) { return modes[std::min(axis, modes.size() - 1)].word<Address>(); };
  return {mode(0), mode(1), mode(2)};
}

std::vector<double> read_border(const Document& part) {
  if (part.items().empty() || part.items().size() > 4) part.wrong_type("one to four numbers");
  std::vector<double> channels;
  for (const Document& channel : part.items()) channels.push_back(channel.number());
  return channels;
}

Sampler read_sampler(const Document& table) {
  Sampler sampler;
  table.read("filter", sampler.filter, &Document::word<Filter>);
  table.read("address", sampler.address, read_address_modes);
  table.read("normalized", sampler.normalized, &Document::truth);
  table.read("read", sampler.read, &Document::word<ReadMode>);
  table.read("srgb", sampler.srgb, &Document::truth);
  table.read("border", sampler.border, read_border);
  return sampler;
}

TextureRule read_texture_table(const Document& table) {
  table.only({"shape", "resource", "pitch_bytes", "filter", "address", "normalized", "read", "srgb", "border"});
  TextureRule texture{.sampler = read_sampler(table)};
  table.read("shape", texture.shape, read_shape);
  table.read("resource", texture.resource, &Document::word<Resource>);
  table.read("pitch_bytes", texture.pitch_bytes, read_expression);
  if (texture.pitch_bytes && texture.resource != Resource::pitched)
    refuse(texture.pitch_bytes->location(), R"('pitch_bytes' goes only with resource = "pitched")");
  if (texture.resource == Resource::pitched && texture.shape.size() != 2)
    refuse(table.at("resource").location(), "a texture in pitched memory needs a 'shape' of two dimensions");
  if (texture.resource == Resource::linear && texture.shape.size() > 1)
    refuse(table.at("resource").location(),
           R"(a texture in linear memory has one dimension; take "pitched" or "array")");
  return texture;
}

}  // namespace

std::optional<TextureRule> read_texture(const Document& part) {
  if (part.kind() == Document::Kind::value && part.value().get_if<bool>() != nullptr) {
    return part.truth() ? std::optional(TextureRule{}) : std::nullopt;
  }
  return part.kind() == Document::Kind::table ? read_texture_table(part) : TextureRule{.shape = read_shape(part)};
}

std::optional<TextureRule> read_surface(const Document& part) {
  if (part.kind() == Document::Kind::table) part.wrong_type(R"(a shape, such as ["width", "height"])");
  std::optional<TextureRule> surface = read_texture(part);
  if (surface) surface->is_surface = true;
  return surface;
}

}  // namespace lt
