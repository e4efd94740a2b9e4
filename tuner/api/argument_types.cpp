#include "tuner/api/argument_types.hpp"

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"

namespace launchtune::detail {
namespace {

using Kind = Type::Kind;

Type wanted_for(const lt::Type& type) {
  const std::size_t bytes = type.is_pointer ? type.element_bytes : type.bytes;
  Type wanted{bytes == 0 && type.is_pointer ? Kind::nothing : Kind::other, type.is_pointer,
              type.is_pointer && lt::points_to_const(type.name), static_cast<std::uint32_t>(bytes)};
  if (!type.number || bytes != bytes_of(type.number->scalar)) return wanted;
  const lt::Scalar scalar = type.number->scalar;
  if (is_float(scalar)) {
    wanted.kind = bytes > 2 ? Kind::real : Kind::other;
  } else {
    wanted.kind = scalar == lt::Scalar::boolean ? Kind::boolean
                  : is_signed_integer(scalar)   ? Kind::signed_integer
                                                : Kind::unsigned_integer;
  }
  return wanted;
}

bool fits(const Type& given, const Type& wanted) {
  if (wanted.is_pointer && !given.is_pointer) return given.kind == Kind::address;
  if (given.is_pointer != wanted.is_pointer || (given.is_const && !wanted.is_const)) return false;
  if (given.kind == Kind::nothing || wanted.kind == Kind::nothing) return true;
  // Compilers disagree on whether a plain enum has a sign.
  if (given.kind == Kind::enumeration) return given.bytes == wanted.bytes && wanted.kind != Kind::real;
  const Kind kind = given.kind == Kind::address ? Kind::unsigned_integer : given.kind;
  // Only the size is known of a struct, and whether a char has a sign depends on the compiler.
  const bool any_kind = (wanted.kind == Kind::other && wanted.is_pointer) || wanted.bytes == 1;
  return given.bytes == wanted.bytes && (any_kind || kind == wanted.kind);
}

std::string text_of(const Type& type) {
  constexpr std::array words{"void",   "bool",    "int{}",   "uint{}",
                             "uint{}", "float{}", "an enum", "a struct of {1} bytes"};
  const std::string element =
      fmt::format(fmt::runtime(words.at(static_cast<std::size_t>(type.kind))), 8 * type.bytes, type.bytes);
  return type.is_pointer ? fmt::format("a pointer to {}{}", type.is_const ? "const " : "", element) : element;
}

}  // namespace

ArgumentTypes::ArgumentTypes(const lt::Spec& spec, const lt::Signature& signature) : signature_(signature) {
  for (const lt::Argument& argument : spec.arguments) names_.push_back(argument.name);
  for (const lt::Type& type : signature.parameters) wanted_.push_back(wanted_for(type));
  names_.resize(wanted_.size());
}

void ArgumentTypes::check_count(std::size_t given) const {
  if (given == wanted_.size()) return;
  lt::refuse({}, "{} takes {}, not {}: ({})", signature_.kernel, lt::counted(wanted_.size(), "argument"), given,
             lt::join(signature_.parameters, ", ", &lt::Type::name));
}

void ArgumentTypes::check(std::span<const Type> given) const {
  check_count(given.size());
  for (std::size_t index = 0; index < given.size(); ++index) {
    if (fits(given[index], wanted_[index])) continue;
    lt::refuse({}, "argument {} '{}' is {} here, but {} takes {}", index + 1, names_[index], text_of(given[index]),
               signature_.kernel, signature_.parameters[index].name);
  }
}

}  // namespace launchtune::detail
