#include "tuner/header/ruled_values.hpp"

#include "drivers/system/text.hpp"
#include "tuner/expression/syntax.hpp"
#include "tuner/header/winners.hpp"

namespace lt {
namespace {

void collect(const Argument& argument, const Type& type, RuledValue place, std::vector<RuledValue>& values) {
  if (argument.value && !type.is_pointer && (type.number || argument.type)) {
    place.bytes = type.bytes;
    place.rule = *argument.value;
    place.type = type.number ? *type.number : *argument.type;
    values.push_back(place);
  }
  for (std::size_t field = 0; field < argument.fields.size(); ++field) {
    RuledValue inner = place;
    inner.name += "." + argument.fields[field].name;
    inner.offset += type.fields.at(field).offset;
    collect(argument.fields[field], type.fields[field], inner, values);
  }
}

std::vector<RuledValue> values_of(const std::vector<Argument>& arguments, const std::vector<Type>& types) {
  std::vector<RuledValue> values;
  for (std::size_t index = 0; index < std::min(arguments.size(), types.size()); ++index) {
    collect(arguments[index], types[index], {arguments[index].name, Expression::constant({}), {}, index}, values);
  }
  return values;
}

}  // namespace

std::vector<RuledValue> ruled_arguments(const Spec& spec, const Signature& signature) {
  std::vector<RuledValue> values = values_of(spec.arguments, signature.parameters);
  std::erase_if(values, [&](const RuledValue& value) { return !reads_config(spec, value.rule); });
  return values;
}

std::vector<RuledValue> ruled_constants(const Spec& spec, const Signature& signature) {
  return values_of(spec.constants, signature.constants);
}

std::vector<Expression> numbers_of(const RuledValue& value) {
  if (value.rule.tree().kind != Node::Kind::list) return {value.rule};
  std::vector<Expression> numbers;
  for (const Node& number : value.rule.tree().children) numbers.emplace_back(to_string(number), value.rule.location());
  return numbers;
}

std::string bytes_of(const RuledValue& value, const Bindings& scope) {
  const Value given = value.rule.evaluate(scope);
  return join(given.get_if<List>() != nullptr ? std::get<List>(given.data) : List{given}, "", [&](const Value& number) {
    return encode_scalar(number, value.type.scalar, value.rule.location(), "'" + value.name + "'");
  });
}

}  // namespace lt
