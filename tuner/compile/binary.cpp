#include "tuner/compile/binary.hpp"

#include <algorithm>
#include <bit>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr std::size_t pointer_bytes = 8;

std::size_t size_of(const NumberType& number) {
  return bytes_of(number.scalar) * static_cast<std::size_t>(number.lanes);
}

std::size_t aligned(std::size_t offset, std::size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

Type number_type(const NumberType& number) {
  const std::size_t bytes = size_of(number);
  const std::size_t alignment = std::has_single_bit(bytes) ? std::min<std::size_t>(bytes, 16) : bytes_of(number.scalar);
  return {.name = to_string(number), .bytes = bytes, .alignment = alignment, .element_bytes = bytes, .number = number};
}

Type pointer_type(const std::string& name, const std::optional<NumberType>& number) {
  return {.name = name,
          .bytes = pointer_bytes,
          .alignment = pointer_bytes,
          .is_pointer = true,
          .element_bytes = number ? size_of(*number) : 0,
          .number = number};
}

// Whether a value is a float or an integer decides its bits, and a wrong guess would go unnoticed.
Type declared_type(const Argument& argument) {
  if (argument.texture) return number_type({Scalar::uint64});
  if (argument.bytes) {
    const std::size_t bytes = argument.bytes->size();
    const std::size_t alignment = std::min(std::size_t{1} << std::countr_zero(bytes), pointer_bytes);
    return {.name = "a block", .bytes = bytes, .alignment = alignment, .element_bytes = bytes};
  }
  if (argument.is_buffer() || !argument.pointers.empty()) return pointer_type("a pointer", argument.type);
  if (argument.value) {
    if (!argument.type) {
      refuse(argument.location, R"(PTX and cubins do not say what type '{}' has; give it, as in type = "int32")",
             argument.name);
    }
    return number_type(*argument.type);
  }
  Type whole{.name = "a struct"};
  for (const Argument& field : argument.fields) {
    Type& type = whole.fields.emplace_back(declared_type(field));
    type.offset = aligned(whole.bytes, type.alignment);
    whole.bytes = type.offset + type.bytes;
    whole.alignment = std::max(whole.alignment, type.alignment);
  }
  whole.bytes = aligned(whole.bytes, whole.alignment);
  return whole;
}

Type parameter_type(const Argument& argument, const std::string& spelling, std::size_t bytes) {
  if (const std::optional<Type> spelled = spelled_type(spelling); spelled && spelled->bytes == bytes) return *spelled;
  const bool is_null = argument.value && !argument.type && argument.value->canonical_text() == "0";
  Type type = is_null && bytes == pointer_bytes ? pointer_type("a pointer", std::nullopt) : declared_type(argument);
  if (type.bytes != bytes) {
    refuse(argument.location, "'{}' is {} of {} here, but the kernel takes {}", argument.name, type.name,
           counted(type.bytes, "byte"), counted(bytes, "byte"));
  }
  return type;
}

Type constant_type(const Argument& constant, const Cubin& cubin) {
  const CubinVariable& variable = find_variable(cubin, constant);
  const bool holds_numbers = constant.value || (constant.is_buffer() && !constant.texture);
  Type type = holds_numbers ? Type{.name = "symbol", .bytes = variable.bytes} : declared_type(constant);
  if (type.bytes != variable.bytes) {
    refuse(constant.location, "'{}' is {} here, but {} in the code", constant.name, counted(type.bytes, "byte"),
           counted(variable.bytes, "byte"));
  }
  type.symbol = variable.symbol;
  return type;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

std::optional<Type> spelled_type(const std::string& spelling) {
  std::string plain = unqualified(spelling);
  if (plain.ends_with('*')) {
    plain.pop_back();
    return pointer_type(usual_spelling(spelling), parse_number_type(plain));
  }
  const std::optional<NumberType> number = parse_number_type(plain);
  return number ? std::optional(number_type(*number)) : std::nullopt;
}

const CubinKernel& find_kernel(const Cubin& cubin, const std::string& name, const Location& location) {
  if (const auto exact = std::ranges::find(cubin.kernels, name, &CubinKernel::symbol); exact != cubin.kernels.end())
    return *exact;
  const auto spelling = [](const CubinKernel& kernel) { return demangle(kernel.symbol); };
  const FunctionName wanted = split_function(name);
  const auto is_wanted = [&](const CubinKernel& kernel) {
    const FunctionName function = split_function(spelling(kernel));
    return without_spaces(function.name) == without_spaces(wanted.name) &&
           (!wanted.parameters || wanted.parameters == function.parameters);
  };
  if (const auto matches = std::ranges::count_if(cubin.kernels, is_wanted); matches != 1) {
    refuse(location, "'{}' names {} of the kernels in the code: {}", name, matches == 0 ? "none" : "several",
           join(cubin.kernels, "; ", spelling));
  }
  return *std::ranges::find_if(cubin.kernels, is_wanted);
}

std::string name_of(const CubinVariable& variable) {
  std::string name = split_function(demangle(variable.symbol)).name;
  if (name.starts_with("_INTERNAL_")) name.erase(0, name.find("::") + 2);  // the namespace of a static variable
  return name;
}

const CubinVariable& find_variable(const Cubin& cubin, const Argument& constant) {
  for (const CubinVariable& variable : cubin.variables) {
    if (variable.symbol == constant.name || name_of(variable) == constant.name) return variable;
  }
  refuse(constant.location, "the compiled code has no variable '{}'", constant.name);
}

Signature signature_of_binary(const Spec& spec, const Cubin& cubin, const CubinKernel& kernel) {
  const FunctionName function = split_function(demangle(kernel.symbol));
  std::vector<std::string> spellings = function.parameters.value_or(std::vector<std::string>());
  // Numba mangles a name by its Python types, and then passes each array as several parameters.
  if (spellings.size() != kernel.parameters.size()) spellings.assign(kernel.parameters.size(), "");

  Signature signature{.kernel = spec.kernel.name};
  for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
    const std::size_t bytes = kernel.parameters[index].bytes;
    signature.parameters.push_back(spec.arguments.size() == kernel.parameters.size()
                                       ? parameter_type(spec.arguments[index], spellings[index], bytes)
                                       : Type{.name = counted(bytes, "byte")});
  }
  for (const Argument& constant : spec.constants) signature.constants.push_back(constant_type(constant, cubin));
  return signature;
}

}  // namespace lt
