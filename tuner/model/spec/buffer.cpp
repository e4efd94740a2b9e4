#include "tuner/model/spec/buffer.hpp"

#include <bit>
#include <cstring>

#include "drivers/system/text.hpp"
#include "tuner/model/spec/stored_pointers.hpp"
#include "tuner/model/spec/texture.hpp"

namespace lt {
namespace {

constexpr std::int64_t max_buffer_bytes = std::int64_t{1} << 50;

std::uint64_t bits_of(const Value& value, Scalar scalar, const Location& location, const std::string& what) {
  const std::string bytes = encode_scalar(value, scalar, location, what);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

// NumPy has neither bfloat16 nor fp8, so those travel as their bits.
bool travels_as(Scalar scalar, Scalar in_file) {
  return in_file == (scalar == Scalar::bfloat16 ? Scalar::uint16 : is_float8(scalar) ? Scalar::uint8 : scalar);
}

// A texture's handle says nothing of its elements, and neither does `void*` or a struct.
NumberType buffer_type(const Problem& problem, const ArgumentBinding& binding) {
  const Argument& argument = binding.argument;
  if (argument.type && argument.texture) return *argument.type;
  if (argument.type) return element_type(binding);
  const std::optional<NumberType> real = argument.texture ? std::nullopt : binding.type.number;
  if (!argument.file.empty()) {
    const Scalar in_file = problem.files.at(argument.file).scalar;
    if (!real || (is_float8(real->scalar) && !travels_as(real->scalar, in_file))) return {in_file};
  }
  if (real) return *real;
  if (!argument.stored_pointers.empty()) return {Scalar::uint64};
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
                          const NumberType& number, std::int64_t end_of_pointers) {
  const Argument& argument = binding.argument;
  const std::int64_t lanes = scalars_per_element(binding, number);
  if (argument.count) return times(argument.count->integer(scope), lanes, argument.count->location(), binding);
  if (argument.texture && !argument.texture->shape.empty()) {
    const Dim3 shape = evaluate(argument.texture->shape, scope);
    std::int64_t product = lanes;
    for (const std::int64_t extent : {shape.x, shape.y, shape.z})
      product = times(extent, product, argument.location, binding);
    return product;
  }
  if (!argument.file.empty()) return problem.files.at(argument.file).count / lanes * lanes;
  if (!binding.type.symbol.empty() && !binding.type.is_pointer && !argument.texture) {
    return static_cast<std::int64_t>(binding.type.bytes / bytes_of(number.scalar));
  }
  if (!argument.stored_pointers.empty()) {
    const std::int64_t element_bytes = lanes * static_cast<std::int64_t>(bytes_of(number.scalar));
    return (end_of_pointers + element_bytes - 1) / element_bytes * lanes;
  }
  refuse(argument.location, "{} needs a 'count' or a 'file'", binding.label);
}

std::string checked_file(const DataFile& file, const Buffer& buffer, bool any_length, const ArgumentBinding& binding) {
  if (file.scalar != buffer.scalar && !travels_as(buffer.scalar, file.scalar)) {
    refuse(binding.argument.location, "{} holds {}, but {} is {}; {}", file.path, to_string(file.scalar), binding.label,
           to_string(buffer.scalar),
           is_float8(buffer.scalar) ? "save its bits, as view(numpy.uint8) gives them" : "convert it with astype");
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
    case Scalar::float8_e4m3: return with_sign(0x7e);
    case Scalar::float8_e5m2: return with_sign(0x7b);
    case Scalar::float16: return with_sign(0x7bff);
    case Scalar::bfloat16: return with_sign(0x7f7f);
    case Scalar::float32: return with_sign(0x7f7f'ffff);
    case Scalar::float64: return with_sign(0x7fef'ffff'ffff'ffff);
    case Scalar::boolean: return highest ? 1 : 0;
    default: return is_signed_integer(scalar) ? sign - (highest ? 1 : 0) : highest ? sign | (sign - 1) : 0;
  }
}

}  // namespace

NumberType element_type(const ArgumentBinding& binding) {
  const std::optional<NumberType>& given = binding.argument.type;
  const std::optional<NumberType>& real = binding.type.number;
  // A spec may give fp8 as the integers that hold it.
  if (given && real && is_float8(real->scalar) && !is_float8(given->scalar)) return *given;
  if (given && real && given != real && given != NumberType{real->scalar}) {
    refuse(binding.argument.location, "{} is {} here, but {} takes {}", binding.label, to_string(*given),
           binding.kernel, binding.type.name);
  }
  return real ? *real : *given;
}

Buffer buffer_of(const Problem& problem, const Bindings& scope, const ArgumentBinding& binding) {
  const Argument& argument = binding.argument;
  const NumberType number = buffer_type(problem, binding);
  std::vector<StoredPointers> pointers = stored_pointers_of(scope, binding);
  Buffer buffer{.name = binding.name,
                .scalar = number.scalar,
                .count = scalar_count(problem, scope, binding, number, end_of(pointers)),
                .fill = argument.fill,
                .memory = argument.memory,
                .compare = argument.compare,
                .pointers = std::move(pointers),
                .address = argument.address};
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
  if (argument.texture) buffer.texture = texture_of(scope, binding, number, buffer.count / number.lanes);
  return buffer;
}

}  // namespace lt
