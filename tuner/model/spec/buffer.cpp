#include "tuner/model/spec/buffer.hpp"

#include <bit>
#include <cstring>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr std::int64_t max_buffer_bytes = std::int64_t{1} << 50;

std::uint64_t bits_of(const Value& value, Scalar scalar, const Location& location, const std::string& what) {
  const std::string bytes = encode_scalar(value, scalar, location, what);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

// A texture's handle says nothing of its elements, and neither does `void*` or a struct.
NumberType buffer_type(const Problem& problem, const ArgumentBinding& binding) {
  const Argument& argument = binding.argument;
  if (argument.type && argument.texture) return *argument.type;
  if (argument.type || (binding.type.number && !argument.texture)) return element_type(binding);
  if (!argument.file.empty()) return {problem.files.at(argument.file).scalar};
  if (argument.texture) return {Scalar::float32};
  refuse(argument.location, R"({} is {}; say which numbers it holds, as in type = "float32")", binding.label,
         binding.type.name);
}

std::int64_t scalars_per_element(const ArgumentBinding& binding, const NumberType& number) {
  if (binding.argument.texture || binding.type.element_bytes == 0) return number.lanes;
  if (binding.type.element_bytes % bytes_of(number.scalar) != 0) {
    refuse(binding.argument.location, "{} has elements of {}, which is no whole number of {}", binding.label,
           counted(binding.type.element_bytes, "byte"), to_string(number.scalar));
  }
  return static_cast<std::int64_t>(binding.type.element_bytes / bytes_of(number.scalar));
}

std::int64_t times(std::int64_t count, std::int64_t factor, const Location& location, const ArgumentBinding& binding) {
  if (count < 0) refuse(location, "{} cannot have {} elements", binding.label, count);
  if (factor > 0 && count > max_buffer_bytes / factor) refuse(location, "{} is larger than any GPU", binding.label);
  return count * factor;
}

std::int64_t scalar_count(const Problem& problem, const Bindings& scope, const ArgumentBinding& binding,
                          const NumberType& number) {
  const Argument& argument = binding.argument;
  const std::int64_t lanes = scalars_per_element(binding, number);
  if (argument.count) return times(argument.count->integer(scope), lanes, argument.count->location(), binding);
  if (argument.texture && !argument.texture->shape.empty()) {
    const Dim3 shape = evaluate(argument.texture->shape, scope);
    return times(shape.y, times(shape.x, lanes, argument.location, binding), argument.location, binding);
  }
  if (!argument.file.empty()) return problem.files.at(argument.file).count / lanes * lanes;
  if (!binding.type.symbol.empty() && !binding.type.is_pointer && !argument.texture) {
    return static_cast<std::int64_t>(binding.type.bytes / bytes_of(number.scalar));
  }
  refuse(argument.location, "{} needs a 'count' or a 'file'", binding.label);
}

std::string checked_file(const DataFile& file, const Buffer& buffer, bool any_length, const ArgumentBinding& binding) {
  // NumPy has no bfloat16, so those travel as their bits.
  const bool as_bits = buffer.scalar == Scalar::bfloat16 && file.scalar == Scalar::uint16;
  if (file.scalar != buffer.scalar && !as_bits) {
    refuse(binding.argument.location, "{} holds {}, but {} is {}; convert it with astype", file.path,
           to_string(file.scalar), binding.label, to_string(buffer.scalar));
  }
  if (file.count != buffer.count && !any_length) {
    refuse(binding.argument.location, "{} holds {}, but {} has {}", file.path,
           counted(static_cast<std::uint64_t>(file.count), "number"), binding.label, buffer.count);
  }
  return file.path;
}

void set_range(const Bindings& scope, const ArgumentBinding& binding, Buffer& buffer) {
  const std::vector<Expression>& range = binding.argument.range;
  const Location& location = range.empty() ? binding.argument.location : range.front().location();
  const std::string what = "the range of " + binding.label;
  if (is_float(buffer.scalar)) {
    const Value low = range.empty() ? Value{0.0} : range[0].evaluate(scope);
    const Value high = range.empty() ? Value{1.0} : range[1].evaluate(scope);
    for (const Value& bound : {low, high}) encode_scalar(bound, buffer.scalar, location, what);
    buffer.low = bits_of(low, Scalar::float64, location, what);
    buffer.high = bits_of(high, Scalar::float64, location, what);
    if (std::bit_cast<double>(buffer.low) < std::bit_cast<double>(buffer.high)) return;
  } else {
    const std::int64_t usual_high = buffer.scalar == Scalar::boolean ? 2 : 100;
    const std::int64_t low = range.empty() ? 0 : range[0].integer(scope);
    const std::int64_t high = range.empty() ? usual_high : range[1].integer(scope);
    if (low < high) {
      encode_scalar({high - 1}, buffer.scalar, location, what);
      buffer.low = bits_of({low}, buffer.scalar, location, what);
      buffer.high = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
      return;
    }
  }
  refuse(location, "{} is empty; its high end is excluded, so it must be above the low one", what);
}

// The bits of the number that changes no minimum, or no maximum. A float's is finite, as an output should be.
std::uint64_t neutral_bits(Scalar scalar, Compare fold) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * bytes_of(scalar) - 1);
  const bool highest = fold == Compare::min;
  const auto with_sign = [&](std::uint64_t largest) { return highest ? largest : largest | sign; };
  switch (scalar) {
    case Scalar::float16: return with_sign(0x7bff);
    case Scalar::bfloat16: return with_sign(0x7f7f);
    case Scalar::float32: return with_sign(0x7f7f'ffff);
    case Scalar::float64: return with_sign(0x7fef'ffff'ffff'ffff);
    case Scalar::boolean: return highest ? 1 : 0;
    default: return is_signed_integer(scalar) ? sign - (highest ? 1 : 0) : highest ? sign | (sign - 1) : 0;
  }
}

Texture texture_of(const Bindings& scope, const ArgumentBinding& binding, const NumberType& number,
                   std::int64_t scalars) {
  const auto& [rule, sampler] = *binding.argument.texture;
  const Dim3 shape = rule.empty() ? Dim3{scalars / number.lanes} : evaluate(rule, scope);
  const Location& location = binding.argument.location;
  if (bytes_of(number.scalar) > 4 || number.scalar == Scalar::bfloat16 || number.lanes == 3 || number.lanes > 4) {
    refuse(location, "{} cannot be a texture of {}", binding.label, to_string(number));
  }
  if (times(shape.y, times(shape.x, number.lanes, location, binding), location, binding) != scalars) {
    refuse(location, "{} has {} elements, but its texture is {}", binding.label, scalars / number.lanes,
           to_string(shape));
  }
  return {.width = shape.x, .height = rule.size() == 2 ? shape.y : 0, .lanes = number.lanes, .sampler = sampler};
}

}  // namespace

NumberType element_type(const ArgumentBinding& binding) {
  const std::optional<NumberType>& given = binding.argument.type;
  const std::optional<NumberType>& real = binding.type.number;
  if (given && real && given != real && given != NumberType{real->scalar}) {
    refuse(binding.argument.location, "{} is {} here, but {} takes {}", binding.label, to_string(*given),
           binding.kernel, binding.type.name);
  }
  return real ? *real : *given;
}

Buffer buffer_of(const Problem& problem, const Bindings& scope, const ArgumentBinding& binding) {
  const Argument& argument = binding.argument;
  const NumberType number = buffer_type(problem, binding);
  Buffer buffer{.name = binding.name,
                .scalar = number.scalar,
                .count = scalar_count(problem, scope, binding, number),
                .fill = argument.fill,
                .memory = argument.memory,
                .compare = argument.compare};
  const bool is_extreme = argument.compare == Compare::min || argument.compare == Compare::max;
  if (!argument.file.empty()) {
    buffer.file = checked_file(problem.files.at(argument.file), buffer, false, binding);
  } else if (is_extreme && argument.fill == Fill::random && argument.range.empty()) {
    // Random numbers would reach the right minimum or maximum with no kernel at all.
    buffer.fill = Fill::constant;
    buffer.low = neutral_bits(buffer.scalar, argument.compare);
  } else if (argument.fill == Fill::random) {
    set_range(scope, binding, buffer);
  } else if (argument.fill == Fill::constant) {
    buffer.low = bits_of(argument.fill_value->evaluate(scope), buffer.scalar, argument.fill_value->location(),
                         "the fill of " + binding.label);
  }
  if (!argument.expected.empty()) {
    const bool folded = argument.compare != Compare::each && argument.compare != Compare::sorted;
    buffer.expected = checked_file(problem.files.at(argument.expected), buffer, folded, binding);
  }
  if (argument.texture) buffer.texture = texture_of(scope, binding, number, buffer.count);
  return buffer;
}

}  // namespace lt
