#include "tuner/source/launch/launch_terms.hpp"

#include <algorithm>

#include "tuner/model/spec/signature.hpp"
#include "tuner/source/lookup.hpp"

namespace lt::cxx::host {
namespace {

constexpr std::string_view allocators = "cudaMalloc cudaMallocManaged cudaMallocAsync";

// The `p` of `p`, `(void**)&p` or `reinterpret_cast<float*>(p)`.
const Token* pointer_in(Tokens tokens) {
  while (tokens.size() > 1) {
    if (tokens[0].text.ends_with("_cast")) tokens = tokens.slice(tokens.after_angles(1));
    if (!tokens[0].is_any("( &")) return nullptr;
    tokens = tokens[0] == "(" && tokens.after(0) == tokens.size() ? tokens.inside(0) : tokens.slice(tokens.after(0));
  }
  return tokens[0].is_name() ? &tokens[0] : nullptr;
}

// The size in the last cudaMalloc of a pointer, in this function or in one that passed it on.
std::optional<Placed> allocation_of(const HostProgram& host, const Placed& argument) {
  const Token* pointer = pointer_in(argument.tokens);
  if (pointer == nullptr) return std::nullopt;
  const Place& place = argument.place;
  for (const Token* token = place.at; token > place.function->tokens.begin();) {
    --token;
    if (!token->is_any(allocators) || !is_likely_compiled(host.program(), *token, *place.at)) continue;
    const std::vector<Tokens> arguments = Tokens(std::span(token, place.at)).inside(1).split_at_commas();
    const Token* target = arguments.size() > 1 ? pointer_in(arguments[0]) : nullptr;
    if (target != nullptr && *target == pointer->text) return Placed{arguments[1], place.moved_to(token)};
  }
  const std::optional<Placed> given = place.call ? host.argument_for(pointer->text, place) : std::nullopt;
  return given && given->place.function != place.function ? allocation_of(host, *given) : std::nullopt;
}

// The label of the case that a place is in.
Tokens case_label(const Token* brace, const Token* at) {
  Tokens label;
  for (Tokens rest = std::span(brace + 1, at); !rest.empty(); rest = rest.slice(rest.after(0))) {
    if (rest[0].is_any("case default")) label = rest.slice(1, rest.find(":"));
  }
  return label;
}

class LaunchReader {
 public:
  LaunchReader(const HostProgram& host, const TypeBytes& type_bytes) : host_(host), type_bytes_(type_bytes) {}

  Term read(const Placed& placed) const { return TermReader(host_, type_bytes_).read(placed.tokens, placed.place); }

  TemplateArgument template_argument(const Declarator& parameter, const Place& inside) const {
    const std::optional<Placed> given =
        parameter.name != nullptr ? host_.argument_for(parameter.name->text, inside) : std::nullopt;
    if (!given) return {};
    if (parameter.type.back().is_any("typename class")) return {host_.type_at(*given)};
    const Term term = read(*given);
    const std::optional<double> value = constant_of(term);
    if (value && parameter.type.has("bool")) return {*value != 0 ? "true" : "false", term};
    // An enumerator must keep its name.
    const bool is_integer =
        parse_number_type(host_.underlying_type_at({parameter.type, inside}).value_or("")).has_value();
    return {value && is_integer ? number_term(*value).text : host_.type_at(*given), term};
  }

  void add_equalities(const Place& place, std::vector<Equality>& equalities) const {
    std::vector<const Token*> starts = brackets_around(place);
    starts.push_back(place.at);
    for (const Token* start : starts) {
      const Place there = place.moved_to(start);
      const Tokens label = start < place.at ? case_label(start, place.at) : Tokens();
      if (const auto subject = condition_before("switch", there); subject && !label.empty()) {
        equalities.push_back({read({*subject, there}), read({label, there})});
      } else if (const auto condition = condition_before("if", there)) {
        const Term test = read({*condition, there});
        if (test.is("==") && constant_of(test.operands[1])) equalities.push_back({test.operands[0], test.operands[1]});
      }
    }
    if (place.call) add_equalities(place.call->place, equalities);
  }

 private:
  const HostProgram& host_;
  const TypeBytes& type_bytes_;
};

}  // namespace

LaunchTerms read_launch(const HostProgram& host, const Unit& kernel, const Call& launch, const TypeBytes& type_bytes) {
  const LaunchReader reader(host, type_bytes);
  const Place& place = launch.place;
  LaunchTerms terms{.grid = reader.read({launch.launch.at(0), place}),
                    .block = reader.read({launch.launch.at(1), place}),
                    .shared_bytes = launch.launch.size() > 2 ? reader.read({launch.launch[2], place}) : number_term(0)};
  const Place inside{&kernel, &kernel.tokens.back(), std::make_shared<const Call>(launch)};
  for (const Tokens parameter : kernel.template_parameters.split_at_commas())
    terms.template_arguments.push_back(reader.template_argument(parse_parameter(parameter), inside));
  for (const Tokens argument : launch.arguments) {
    terms.arguments.push_back(reader.read({argument, place}));
    const std::optional<Placed> allocation = allocation_of(host, {argument, place});
    terms.allocated_bytes.push_back(allocation ? reader.read(*allocation) : Term());
  }
  reader.add_equalities(place, terms.equalities);
  return terms;
}

}  // namespace lt::cxx::host
