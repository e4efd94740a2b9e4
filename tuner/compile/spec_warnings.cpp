#include "tuner/compile/kernel_source.hpp"

#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/text.hpp"
#include "tuner/compile/binary.hpp"
#include "tuner/compile/variable_use.hpp"
#include "tuner/model/spec/buffer.hpp"
#include "tuner/source/device_code.hpp"
#include "tuner/source/lookup.hpp"

namespace lt {
namespace {

// Adds the members that the source's text shows and the spec does not list. Says whether there were any.
bool add_members(std::vector<Argument>& arguments, const std::vector<Type>& types, const cxx::DeviceCode& text) {
  bool added = false;
  for (std::size_t index = 0; index < std::min(arguments.size(), types.size()); ++index) {
    std::vector<Argument>& fields = arguments[index].fields;
    if (fields.empty()) continue;
    added = add_members(fields, types[index].fields, text) || added;
    for (const DeclaredParameter& member : members_of(text, last_part(element_name(types[index].name)))) {
      if (std::ranges::count(fields, member.name, &Argument::name) > 0) continue;
      fields.push_back({.name = member.name});
      added = true;
    }
  }
  return added;
}

// A member that an #if removes has no type, and one that shares its bytes with a listed one is part of a union.
void refuse_missing_fields(const std::vector<Argument>& listed, const std::vector<Argument>& all,
                           const std::vector<Type>& types) {
  for (std::size_t index = 0; index < std::min(listed.size(), types.size()); ++index) {
    const std::vector<Type>& fields = types[index].fields;
    const auto given = std::span(fields).first(listed[index].fields.size());
    // A misspelt field has an error of its own.
    if (std::ranges::any_of(given, [](const Type& field) { return field.name.empty(); })) continue;
    refuse_missing_fields(listed[index].fields, all[index].fields, fields);
    for (std::size_t extra = given.size(); extra < fields.size(); ++extra) {
      const Type& member = fields[extra];
      const auto overlaps = [&](const Type& field) {
        return field.offset < member.offset + member.bytes && member.offset < field.offset + field.bytes;
      };
      if (member.name.empty() || is_empty_struct(member) || std::ranges::any_of(given, overlaps)) continue;
      refuse(listed[index].location, "'{}' leaves out a field of {}; add '{}' ({}) to its 'fields'", listed[index].name,
             types[index].name, all[index].fields[extra].name, member.name);
    }
  }
}

// A short field looks like padding, so the text suggests the members and the compiler confirms them.
void check_fields(const Spec& spec, const Signature& signature, const cxx::DeviceCode& text, const AskSignature& ask) {
  Spec whole = spec;
  const bool has_more = add_members(whole.arguments, signature.parameters, text);
  if (!add_members(whole.constants, signature.constants, text) && !has_more) return;
  const Signature answer = ask(whole);
  refuse_missing_fields(spec.arguments, whole.arguments, answer.parameters);
  refuse_missing_fields(spec.constants, whole.constants, answer.constants);
}

void warn_of_order(KernelSource& kernel_source) {
  const std::vector<Argument>& arguments = kernel_source.spec.arguments;
  const std::string spelled = split_function(kernel_source.spec.kernel.name).name;
  const std::string name = last_part(spelled.substr(0, spelled.find('<')));
  std::vector<KernelDeclaration> kernels = find_kernels(kernel_source.source);
  std::erase_if(kernels, [&](const KernelDeclaration& kernel) {
    return last_part(kernel.name) != name || kernel.parameters.size() != arguments.size();
  });
  for (std::size_t index = 0; !kernels.empty() && index < arguments.size(); ++index) {
    const auto place_in = [&](const KernelDeclaration& kernel) {
      const auto found = std::ranges::find(kernel.parameters, arguments[index].name, &DeclaredParameter::name);
      return found == kernel.parameters.end() ? index : static_cast<std::size_t>(found - kernel.parameters.begin());
    };
    // The text does not say which overload runs.
    if (std::ranges::count(kernels, index, place_in) > 0) continue;
    kernel_source.warnings.push_back(fmt::format(
        "{}: '{}' is argument {} here, but parameter {} of {}; arguments are passed in their order, not by name",
        to_string(arguments[index].location), arguments[index].name, index + 1, place_in(kernels.front()) + 1, name));
  }
}

// `storage_of` takes a variable and says what its author declared.
void warn_of_variables(KernelSource& kernel_source, const Code& code, const auto& storage_of) {
  for (const CubinVariable& variable : read_cubin(code.output.cubin).variables) {
    if (std::ranges::count(code.signature.constants, variable.symbol, &Type::symbol) > 0) continue;
    const cxx::Storage storage = storage_of(variable);
    if (storage == cxx::Storage::undeclared) continue;
    const Use use = use_in_ptx(code.output.ptx, code.symbol, variable.symbol);
    const std::string place = to_string(kernel_source.spec.kernel.name_location);
    if (use == Use::written && !variable.constant) {
      kernel_source.warnings.push_back(
          fmt::format("{}: the kernel can write '{}', which is never compared; list it under [[constants]]", place,
                      name_of(variable)));
    } else if (use != Use::none && storage == cxx::Storage::zeroed) {
      kernel_source.warnings.push_back(fmt::format(
          "{}: the kernel reads '{}', which has no initialiser and so holds zeros; give its data under [[constants]]",
          place, name_of(variable)));
    }
  }
}

void warn_of_ignored_load_cache(KernelSource& kernel_source) {
  const bool ignores_dlcm = nvrtc_version() >= 12'040 && nvrtc_version() < 12'060;
  if (!ignores_dlcm || find(kernel_source.spec.launch.knobs, "load_cache") == nullptr) return;
  kernel_source.notes.push_back(
      fmt::format("the ptxas of CUDA {} ignores -dlcm, so load_cache changes nothing; CUDA 12.6 or later has it again",
                  version_text(nvrtc_version())));
}

}  // namespace

void add_spec_warnings(KernelSource& kernel_source, const Code& code, const AskSignature& ask) {
  if (kernel_source.method == CompileMethod::cubin) return;
  warn_of_ignored_load_cache(kernel_source);
  if (kernel_source.method == CompileMethod::ptx) {
    warn_of_variables(kernel_source, code, [&](const CubinVariable& variable) {
      const bool is_compilers = variable.symbol.starts_with('$') || variable.symbol.starts_with("__");
      if (is_compilers) return cxx::Storage::undeclared;
      return is_initialised_in_ptx(code.output.ptx, variable.symbol) ? cxx::Storage::initialised : cxx::Storage::zeroed;
    });
    return;
  }
  const Source expanded = cxx::with_declarations_expanded(kernel_source.source);
  const cxx::DeviceCode text(expanded);
  check_fields(kernel_source.spec, code.signature, text, ask);
  warn_of_order(kernel_source);
  warn_of_variables(kernel_source, code,
                    [&](const CubinVariable& variable) { return storage_of(text, last_part(name_of(variable))); });
}

}  // namespace lt
