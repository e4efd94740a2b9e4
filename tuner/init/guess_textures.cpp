#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"

namespace lt::draft {
namespace {

bool is_surface(const Variable& variable, const SourceHints& hints) {
  return !variable.type.is_pointer &&
         hints.has(fmt::format("cudaSurfaceObject_t|CUsurfObject {}", last_part(variable.name)));
}

// A call such as `tex2D<float>(image, x, y)`.
struct TextureCall {
  std::string_view function;
  std::string element;
  cxx::Tokens arguments;

  std::size_t dimensions() const { return static_cast<std::size_t>(function[function.find('D') - 1] - '0'); }
};

// Those that name the variable. Where none does, a function that it is passed to makes one of the others.
std::vector<TextureCall> calls_with(const Variable& variable, const SourceHints& hints) {
  const char* const pattern = is_surface(variable, hints)
                                  ? "surf1Dread|surf1Dwrite|surf2Dread|surf2Dwrite|surf3Dread|surf3Dwrite <|("
                                  : "tex1Dfetch|tex1D|tex2D|tex3D|tex2Dgather|tex1DLod|tex2DLod|tex3DLod <|(";
  std::vector<TextureCall> all;
  for (const cxx::Tokens at : hints.find(pattern)) {
    const std::size_t open = at[1] == "<" ? at.after_angles(1) : 1;
    all.push_back({at[0].text, open > 1 ? cxx::spell(at.slice(2, open - 1)) : "", at.inside(open)});
  }
  std::vector<TextureCall> own = all;
  std::erase_if(own, [&](const TextureCall& call) { return !call.arguments.has(last_part(variable.name)); });
  return own.empty() ? all : own;
}

// From the template argument, else from the `sizeof` in the coordinate, else from the value that is read or written.
std::optional<NumberType> element_of(const TextureCall& call, const SourceHints& hints) {
  std::vector<std::string> spellings{call.element};
  const cxx::Tokens arguments = call.arguments;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index] == "sizeof") spellings.push_back(cxx::spell(arguments.inside(index + 1)));
  }
  const std::string value(arguments[arguments[0] == "&" ? 1 : 0].text);
  if (value.starts_with("make_")) spellings.push_back(value.substr(value.find('_') + 1));
  const std::string types =
      "float|float2|float4|int|int2|int4|unsigned|uint2|uint4|char|uchar2|uchar4|short|ushort2|ushort4";
  for (const char* between : {" ", " * ", " * __restrict__ "}) {
    for (const cxx::Tokens declaration : hints.find(fmt::format("{}{}{}", types, between, value))) {
      const bool is_unsigned = declaration[0].is_any("char short int") &&
                               hints.has(fmt::format("unsigned {}{}{}", declaration[0].text, between, value));
      spellings.push_back((is_unsigned ? "unsigned " : "") + std::string(declaration[0].text));
    }
  }
  for (const std::string& spelling : spellings) {
    if (const std::optional<NumberType> number = parse_number_type(spelling)) return number;
  }
  return std::nullopt;
}

const Size& size_of_axis(std::size_t axis, const SpecDraft& draft) {
  constexpr std::array names{"width w cols columns ncols nx dimx", "height h rows nrows ny dimy", "depth d nz dimz"};
  const auto named = std::ranges::find_if(
      draft.sizes, [&](const Size& size) { return cxx::among(plain_name(size.name), names.at(axis)); });
  return named != draft.sizes.end() ? *named : draft.sizes.at(std::min(axis, draft.sizes.size() - 1));
}

// A fetch beyond a texture's edge is clamped, so the texture may be smaller than the sizes. On a surface it traps.
std::vector<std::string> array_shape(std::size_t dimensions, bool must_cover, SpecDraft& draft) {
  constexpr std::array<std::int64_t, 3> longest_sides{32'768, 8'192, 512};
  const std::int64_t longest = longest_sides.at(dimensions - 1);
  for (Size& size : draft.sizes) size.value = must_cover ? std::min(size.value, longest) : size.value;
  std::vector<std::string> shape;
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    const Size& size = size_of_axis(axis, draft);
    shape.push_back(size.value > longest ? fmt::format("min({}, {})", size.name, longest / 2) : size.name);
  }
  return shape;
}

}  // namespace

bool is_texture(const Variable& variable, const SourceHints& hints) {
  return is_surface(variable, hints) ||
         (!variable.type.is_pointer &&
          hints.has(fmt::format("cudaTextureObject_t|CUtexObject {}", last_part(variable.name))));
}

std::string type_name(const Variable& variable, const SourceHints& hints) {
  if (is_surface(variable, hints)) return "cudaSurfaceObject_t";
  return is_texture(variable, hints) ? "cudaTextureObject_t" : variable.type.name;
}

std::vector<Line> texture_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft) {
  const std::vector<TextureCall> calls = calls_with(variable, hints);
  std::vector<Line> lines;
  for (const TextureCall& call : calls) {
    const std::optional<NumberType> number = call.function == "tex2Dgather" ? std::nullopt : element_of(call, hints);
    if (number && lines.empty())
      lines.push_back({"type", in_quotes(to_string(*number)), "a guess: what the kernel uses"});
  }
  if (is_surface(variable, hints)) {
    lines.push_back(
        {"surface", shape_text(array_shape(calls.empty() ? 2 : calls.front().dimensions(), true, draft)), "a guess"});
  } else if (calls.empty() || calls.front().function == "tex1Dfetch") {
    lines.insert(lines.end(), {{"texture", "true"}, {"count", rule_text(draft.count), "a guess"}});
  } else {
    const std::vector<std::string> shape = array_shape(calls.front().dimensions(), false, draft);
    lines.push_back({"texture",
                     shape.size() > 1 ? shape_text(shape)
                                      : fmt::format(R"({{ shape = {}, resource = "array" }})", shape_text(shape)),
                     "a guess"});
  }
  return lines;
}

}  // namespace lt::draft
