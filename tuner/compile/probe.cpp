#include "tuner/compile/probe.hpp"

#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/cubin.hpp"
#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr std::string_view templates =
#include "tuner/compile/probe.cuh.inc"
    ;

// A field that the struct lacks must not fail the compile, so that the error can name the spec's line.
constexpr std::string_view field_probe = R"(
template <class LtOwner> LtFactsOf<decltype(LtOwner::{field}), LT_PROBE_OFFSET(&(((LtOwner*)0)->{field}))> lt_field{id}(int);
template <class LtOwner> LtMissing lt_field{id}(...);
using LtField{id} = decltype(lt_field{id}<{owner}::lt_type>(0));)";

std::string address_of(const std::string& kernel) {
  const auto [name, parameters] = split_function(kernel);
  return parameters ? fmt::format("static_cast<void (*)({})>(&{})", join(*parameters, ", "), name) : "&" + name;
}

// Lists the facts of each field after those of its owner, as `read_fields` reads them.
void probe_fields(const Argument& argument, const std::string& owner, std::string& code,
                  std::vector<std::string>& facts) {
  for (const Argument& field : argument.fields) {
    code +=
        fmt::format(field_probe, fmt::arg("field", field.name), fmt::arg("id", facts.size()), fmt::arg("owner", owner));
    facts.push_back(fmt::format("LtField{}", facts.size()));
    probe_fields(field, std::string(facts.back()), code, facts);
  }
}

Type type_from_facts(const std::string& facts) {
  const std::vector<std::string> parts = template_arguments(facts);
  if (parts.empty()) return {};
  return {.name = usual_spelling(parts.at(0)),
          .bytes = std::stoul(parts.at(2)),
          .alignment = std::stoul(parts.at(3)),
          .offset = std::stoul(parts.at(4)),
          .is_pointer = parts.at(5) == "1",
          .element_bytes = std::stoul(parts.at(6)),
          .number = parse_number_type(unqualified(parts.at(1)))};
}

void read_fields(const Argument& argument, Type& owner, std::span<const std::string>& facts) {
  for (const Argument& field : argument.fields) {
    owner.fields.push_back(type_from_facts(facts.front()));
    facts = facts.subspan(1);
    read_fields(field, owner.fields.back(), facts);
  }
}

}  // namespace

Probe make_probe(const std::string& kernel, const Spec& spec, bool ask_for_constants) {
  // The user's names are looked up out here, where the probe's own cannot hide them.
  std::string code = fmt::format("{}\nusing LaunchtuneKernel = decltype({});\n", templates, address_of(kernel));
  Probe probe{.names = {address_of(kernel), "&launchtune_probe::lt_tag<launchtune_probe::LtReport>"}};
  for (std::size_t index = 0; index < spec.constants.size(); ++index) {
    code += fmt::format("using LaunchtuneConstant{} = decltype(({}));\n", index, spec.constants[index].name);
    if (ask_for_constants) probe.names.push_back("&" + spec.constants[index].name);
  }

  code += "namespace launchtune_probe {\nusing LtAll = LtParameters<LaunchtuneKernel>::lt_type;";
  std::vector<std::string> facts{"LtAll"};
  for (std::size_t index = 0; index < spec.arguments.size(); ++index) {
    probe_fields(spec.arguments[index], fmt::format("LtNth<{}, LtAll>", index), code, facts);
  }
  for (std::size_t index = 0; index < spec.constants.size(); ++index) {
    facts.push_back(fmt::format("LtFactsOf<LtReferred<LaunchtuneConstant{}>::lt_type>", index));
    probe_fields(spec.constants[index], std::string(facts.back()), code, facts);
  }
  // The demangler refuses a symbol of more than 1,024 bytes, so a long report comes in parts, after the constants.
  constexpr std::size_t facts_per_part = 8;
  for (std::size_t first = 0; first < facts.size(); first += facts_per_part) {
    const std::string part = first == 0 ? "LtReport" : fmt::format("LtReport{}", first);
    const auto some = std::span(facts).subspan(first, std::min(facts_per_part, facts.size() - first));
    code += fmt::format("\nusing {} = LtList<{}>;", part, join(some, ", "));
    if (first > 0) probe.names.push_back(fmt::format("&launchtune_probe::lt_tag<launchtune_probe::{}>", part));
  }
  probe.code = code + "\n}\n";
  return probe;
}

Signature read_probe(const std::string& kernel, const Spec& spec, std::span<const std::string> symbols) {
  std::vector<std::string> report;
  std::vector<std::string> constant_symbols;
  for (const std::string& symbol : symbols.subspan(1)) {
    if (symbol.find("launchtune_probe") == std::string::npos) {
      constant_symbols.push_back(symbol);
      continue;
    }
    const std::vector<std::string> tag = template_arguments(demangle(symbol));
    if (tag.size() != 1) fail(Cause::failed, "cannot read the signature of {} from the symbol {}", kernel, symbol);
    std::ranges::copy(template_arguments(tag.front()), std::back_inserter(report));
  }

  Signature signature{.kernel = kernel};
  std::ranges::transform(template_arguments(report.at(0)), std::back_inserter(signature.parameters), type_from_facts);
  std::span<const std::string> facts = std::span(report).subspan(1);
  for (std::size_t index = 0; index < spec.arguments.size(); ++index) {
    Type surplus;
    read_fields(spec.arguments[index], index < signature.parameters.size() ? signature.parameters[index] : surplus,
                facts);
  }
  for (std::size_t index = 0; index < spec.constants.size(); ++index) {
    Type& constant = signature.constants.emplace_back(type_from_facts(facts.front()));
    if (index < constant_symbols.size()) constant.symbol = constant_symbols[index];
    facts = facts.subspan(1);
    read_fields(spec.constants[index], constant, facts);
  }
  return signature;
}

}  // namespace lt
