#include <cstring>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/header/cpp_parts.hpp"
#include "tuner/header/ruled_values.hpp"

namespace lt::cpp {
namespace {

// Words are aligned as the driver wants, and compile far faster than bytes. PTX needs the zero at its end.
std::string words_of(std::string bytes) {
  constexpr std::size_t word_bytes = sizeof(std::uint64_t);
  bytes.resize((bytes.size() / word_bytes + 1) * word_bytes);
  std::string text;
  for (std::size_t index = 0; index < bytes.size() / word_bytes; ++index) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[index * word_bytes], word_bytes);
    text += fmt::format("{}{:#x},", index % 6 == 0 ? "\n    " : "", word);
  }
  return text;
}

std::string binary_text(const Binary& binary, std::size_t index) {
  return fmt::format(R"(// {1} for {2}
inline constexpr const char* symbols_{0}[] = {{{3}}};
inline constexpr std::uint64_t words_{0}[] = {{{4}
}};

)",
                     index, binary.target.is_ptx ? "The default's PTX" : "Machine code", arch_name(binary.target.arch),
                     join(binary.symbols, ", ", string_literal), words_of(binary.bytes));
}

std::string fixed_patch(const RuledValue& value) {
  return fmt::format("\n        runtime::Patch{{{}, {}, std::string({})}},", value.index, value.offset,
                     string_literal(bytes_of(value, {})));
}

std::string ruled_patches(Names& names, const RuledValue& value) {
  const std::string_view type = type_of(value.type.scalar);
  if (type.empty()) {
    refuse(value.rule.location(), "a header cannot work out '{}', which is {}; give it a fixed value, or a wider type",
           value.name, to_string(value.type.scalar));
  }
  std::string text;
  std::size_t offset = value.offset;
  for (const Expression& number : numbers_of(value)) {
    text += fmt::format("\n        runtime::Number({}, {}, runtime::number_of<{}>({})),", value.index, offset, type,
                        names.rule(number, "config."));
    offset += bytes_of(value.type.scalar);
  }
  return text;
}

// Text may be gone by the next launch, so sizes that hold some never count as seen before.
std::string same_sizes(Names& names) {
  std::string test = "true";
  for (const Binding& size : names.size_examples) {
    const std::string type = type_of(names.model.values_of_size(size.name), "int");
    if (type == "std::string_view" || type == "runtime::Value") return "false";
    test += fmt::format(" && a.{0} == b.{0}", names.sizes[size.name]);
  }
  return test;
}

std::string rewritten_choice(const HeaderModel& model, const RewrittenEntry& rewritten) {
  const auto guard_text = [](const Guard& guard) {
    return fmt::format("\n          {{runtime::GuardKind::{}, {}, {}, {}, {:#x}}},", to_string(guard.kind),
                       guard.argument, guard.offset, guard.bytes, guard.bits);
  };
  const auto shape = [](const Dim3& extents) { return fmt::format("{{{}, {}, {}}}", extents.x, extents.y, extents.z); };
  const Device& device = model.entries[rewritten.entry].problem.device;
  return fmt::format(
      R"(    if (device.name == entries[{0}].device.name && device.sm_count == {1} && entries[{0}].distance_to(sizes) <= 1) {{
      static constexpr runtime::Guard guards[] = {{{2}
          {{}}}};
      static constexpr runtime::Rewritten found{{{3}, {4}, {5}, {7}, guards, guards + {6}}};
      return &found;
    }}
)",
      rewritten.entry, device.sm_count, join(rewritten.guards, "", guard_text), rewritten.code,
      shape(rewritten.launch.grid), shape(rewritten.launch.block), rewritten.guards.size(),
      rewritten.launch.shared_bytes);
}

std::string kernel_struct(Names& names) {
  const HeaderModel& model = names.model;
  std::string images;
  for (std::size_t index = 0; index < model.binaries.size(); ++index) {
    const Binary& binary = model.binaries[index];
    const auto [arch, suffix, is_ptx] = binary.target;
    images += fmt::format("      {{{0}, {{{1}, {2}, {3}}}, words_{4}, symbols_{4}}},\n", binary.code, arch,
                          suffix != 0 ? fmt::format("'{}'", suffix) : "0", is_ptx, index);
  }
  std::string fixed;
  std::string constants;
  for (const RuledValue& value : ruled_constants(names.spec, model.signature)) {
    if (value.rule.names().empty()) {
      fixed += fixed_patch(value);
    } else {
      constants += ruled_patches(names, value);
    }
  }
  std::string arguments;
  std::size_t numbers = 0;
  for (const RuledValue& value : ruled_arguments(names.spec, model.signature)) {
    arguments += ruled_patches(names, value);
    numbers += numbers_of(value).size();
  }
  return fmt::format(
      R"(using KernelDevice = Device;
using KernelSizes = Sizes;

struct Kernel {{
  using Device = KernelDevice;
  using Sizes = KernelSizes;
  using Patches = std::vector<runtime::Patch>;
  using Numbers = std::array<runtime::Number, {}>;

  static constexpr runtime::Image images[] = {{
{}  }};
  static Config choose(const Device& device, const Sizes& sizes) {{ return select(device, sizes); }}
  static bool same([[maybe_unused]] const Sizes& a, [[maybe_unused]] const Sizes& b) {{ return {}; }}
  static Patches fixed_constants() {{
    return {{{}}};
  }}
  static Patches constants([[maybe_unused]] const Config& config, [[maybe_unused]] const Sizes& sizes) {{
    return {{{}}};
  }}
  static Numbers arguments([[maybe_unused]] const Config& config, [[maybe_unused]] const Sizes& sizes) {{
    return {{{}}};
  }}
  static const runtime::Rewritten* rewritten([[maybe_unused]] const Device& device, [[maybe_unused]] const Sizes& sizes) {{
{}    return nullptr;
  }}
}};

)",
      numbers, images, same_sizes(names), fixed, constants, arguments,
      join(model.rewritten, "", [&](const RewrittenEntry& each) { return rewritten_choice(model, each); }));
}

std::string element_type(const Type& type) {
  const std::string_view plain = type.number && type.number->lanes == 1 ? type_of(type.number->scalar) : "";
  const std::size_t bytes = type.is_pointer ? type.element_bytes : type.bytes;
  if (!plain.empty() && bytes == bytes_of(type.number->scalar)) return std::string(plain);
  return bytes == 0 ? "void" : fmt::format("runtime::Struct<{}>", bytes);
}

std::string parameter_type(const Type& type) {
  if (!type.is_pointer) {
    const bool is_enum =
        type.number && !is_float(type.number->scalar) && type.number->lanes == 1 && !parse_number_type(type.name);
    return is_enum ? "runtime::Enum<" + element_type(type) + ">" : element_type(type);
  }
  return fmt::format("runtime::Pointer<{}{}>", points_to_const(type.name) ? "const " : "", element_type(type));
}

std::string launch_function(Names& names) {
  std::string parameters;
  std::string addresses;
  for (std::size_t index = 0; index < names.spec.arguments.size(); ++index) {
    const std::string& name = names.arguments[names.spec.arguments[index].name];
    parameters += fmt::format(",\n                       {} {}",
                              parameter_type(names.model.signature.parameters.at(index)), name);
    addresses += fmt::format("&{}, ", name);
  }
  return fmt::format(
      R"(// Launches the config that `select` gives for the stream's GPU, and loads its code on first use.
// The kernel takes ({})
inline CUresult launch(CUstream stream, const Sizes& sizes{}) {{
  void* arguments[] = {{{}nullptr}};
  return runtime::Launcher<detail::Kernel>::launch(stream, sizes, arguments);
}}

inline Device current_device(CUstream stream = nullptr) {{ return runtime::Launcher<detail::Kernel>::device(stream); }}

)",
      comment(join(names.model.signature.parameters, ", ", &Type::name)), parameters, addresses);
}

std::string constants_namespace(Names& names) {
  std::string text;
  for (std::size_t index = 0; index < names.spec.constants.size(); ++index) {
    text +=
        fmt::format("inline constexpr runtime::Constant<detail::Kernel, {}, {}> {}{{}};\n", index,
                    names.model.signature.constants.at(index).bytes, names.constants[names.spec.constants[index].name]);
  }
  return text.empty() ? "" : "namespace constants {\n" + text + "}  // namespace constants\n\n";
}

}  // namespace

std::string embedding(Names& names) {
  std::string text = "namespace detail {\n\n";
  for (std::size_t index = 0; index < names.model.binaries.size(); ++index)
    text += binary_text(names.model.binaries[index], index);
  text += kernel_struct(names) + "}  // namespace detail\n\n";
  text += launch_function(names);
  return text + constants_namespace(names);
}

}  // namespace lt::cpp
