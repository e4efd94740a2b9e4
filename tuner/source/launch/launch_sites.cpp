#include "tuner/source/launch/launch_sites.hpp"

#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/source/launch/launch_terms.hpp"
#include "tuner/source/launch/rule_writer.hpp"

namespace lt::cxx::host {
namespace {

bool contains_key(const Term& term, const std::string& key) {
  return term.key == key ||
         std::ranges::any_of(term.operands, [&](const Term& operand) { return contains_key(operand, key); });
}

// Writes one launch in the kernel's terms.
class SiteWriter {
 public:
  SiteWriter(const KernelDeclaration& kernel, const SiteOptions& options, const LaunchTerms& terms)
      : kernel_(kernel), options_(options), terms_(terms), settings_{options.spellings} {
    for (const DeclaredParameter& parameter : kernel.parameters) settings_.variables.erase(parameter.name);
    add_template_aliases();
    add_argument_aliases();
  }

  LaunchSite write() {
    for (const TemplateArgument& argument : terms_.template_arguments)
      site_.template_arguments.push_back(argument.text);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::optional<WrittenRule> extent = write_rule(extent_of(terms_.block, axis), with(settings_, arguments_));
      site_.block.push_back(extent && extent->host_variables.empty() ? SiteRule(extent->text) : std::nullopt);
      site_.grid.push_back(rule(extent_of(terms_.grid, axis), with(with(settings_, block_aliases(axis)), arguments_)));
    }
    for (std::vector<SiteRule>* shape : {&site_.grid, &site_.block}) {
      while (shape->size() > 1 && shape->back() == "1") shape->pop_back();
    }
    std::vector<Alias> block = block_aliases(0);
    for (Alias& alias : block) alias.matches_literals = false;
    site_.shared_bytes = rule(terms_.shared_bytes, with(with(settings_, block), arguments_));
    const Vocabulary all = with(with(settings_, arguments_), block);
    site_.arguments.resize(kernel_.parameters.size());
    for (std::size_t index = 0; index < argument_count(); ++index) site_.arguments[index] = argument(index, all);
    return site_;
  }

 private:
  static Vocabulary with(Vocabulary vocabulary, const std::vector<Alias>& aliases) {
    std::ranges::copy(aliases, std::back_inserter(vocabulary.aliases));
    return vocabulary;
  }

  static Term extent_of(const Term& shape, std::size_t axis) {
    const Term extent = axis_of(shape, axis);
    return extent.is_float ? operation_term("int", {extent}) : extent;
  }

  std::size_t argument_count() const { return std::min(kernel_.parameters.size(), terms_.arguments.size()); }
  bool is_pointer(std::size_t index) const {
    return index < options_.types.size() ? options_.types[index].is_pointer
                                         : kernel_.parameters[index].type.find('*') != std::string::npos;
  }

  void add_template_aliases() {
    for (std::size_t index = 0; index < terms_.template_arguments.size(); ++index) {
      const auto spelling = options_.spellings.find(kernel_.template_parameters.at(index).name);
      if (spelling == options_.spellings.end()) continue;
      settings_.variables.erase(spelling->first);
      const Term& term = terms_.template_arguments[index].term;
      if (!term.key.empty()) settings_.aliases.push_back({term, spelling->second});
    }
    // In `case 128: sum<128><<<blocks, threads>>>`, `threads` is the template's argument.
    for (const Equality& equality : terms_.equalities) {
      const std::optional<double> value = constant_of(equality.value);
      if (!value) continue;
      const auto same =
          std::ranges::find(settings_.aliases, value, [](const Alias& alias) { return constant_of(alias.term); });
      settings_.aliases.push_back(
          {equality.variable, same != settings_.aliases.end() ? same->name : number_term(*value).text});
    }
  }

  // An argument that follows from others gets a rule, and each of the rest a name.
  void add_argument_aliases() {
    std::vector<std::size_t> order;
    for (std::size_t index = 0; index < argument_count(); ++index) {
      if (!is_pointer(index) && !kernel_.parameters[index].name.empty()) order.push_back(index);
    }
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return terms_.arguments[index].key.size(); });
    for (const std::size_t index : order) {
      const std::optional<WrittenRule> value = write_rule(terms_.arguments[index], with(settings_, arguments_));
      if (value && !value->is_constant && value->host_variables.empty()) {
        derived_.push_back(index);
        continue;
      }
      const std::string& name = kernel_.parameters[index].name;
      const auto spelling = options_.spellings.find(name);
      arguments_.push_back({terms_.arguments[index], spelling != options_.spellings.end() ? spelling->second : name});
    }
  }

  // The axes of a square block are all the same term, so the grid's own axis comes first.
  std::vector<Alias> block_aliases(std::size_t own_axis) const {
    std::vector<Alias> aliases;
    for (std::size_t step = 0; step < 3; ++step) {
      const std::size_t axis = (own_axis + step) % 3;
      const Term extent = extent_of(terms_.block, axis);
      if (constant_of(extent) != 1) aliases.push_back({extent, fmt::format("block_{}", "xyz"[axis]), step == 0});
    }
    return aliases;
  }

  // A host variable cannot vary apart from an argument that is made of it, or that has its name.
  bool is_free(const Term& variable) const {
    return std::ranges::none_of(arguments_, [&](const Alias& argument) {
      return argument.name == variable.text || contains_key(argument.term, variable.key);
    });
  }

  SiteRule rule(const Term& term, const Vocabulary& vocabulary) {
    const std::optional<WrittenRule> written = write_rule(term, vocabulary);
    if (!written || !std::ranges::all_of(written->host_variables, [&](const Term& one) { return is_free(one); }))
      return std::nullopt;
    for (const Term& variable : written->host_variables) {
      if (std::ranges::count(site_.host_variables, variable.text) == 0) site_.host_variables.push_back(variable.text);
    }
    return written->text;
  }

  SiteArgument argument(std::size_t index, const Vocabulary& vocabulary) {
    const Term& term = terms_.arguments[index];
    if (std::ranges::count(derived_, index) > 0) return {.value = rule(term, vocabulary)};
    if (!is_pointer(index)) {
      const std::optional<double> value = constant_of(term);
      return {.value = value ? SiteRule(number_term(*value, term.is_float).text) : std::nullopt};
    }
    const std::size_t bytes = index < options_.types.size() ? options_.types[index].element_bytes : 0;
    if (bytes == 0) return {};
    const Term count = operation_term("//", {terms_.allocated_bytes[index], number_term(static_cast<double>(bytes))});
    return {.count = rule(count, vocabulary)};
  }

  const KernelDeclaration& kernel_;
  const SiteOptions& options_;
  const LaunchTerms& terms_;
  Vocabulary settings_;  // what the spec's parameters set
  std::vector<Alias> arguments_;
  std::vector<std::size_t> derived_;
  LaunchSite site_;
};

bool is_reached(const LaunchTerms& terms) {
  return std::ranges::none_of(terms.equalities, [](const Equality& equality) {
    const std::optional<double> held = constant_of(equality.variable);
    const std::optional<double> wanted = constant_of(equality.value);
    return held && wanted && *held != *wanted;
  });
}

std::vector<LaunchSite> sites_of(const HostProgram& host, const Unit& unit, const KernelDeclaration& kernel,
                                 const SiteOptions& options) {
  TypeBytes type_bytes;
  for (const Type& type : options.types) {
    if (type.element_bytes > 0) type_bytes[element_name(type.name)] = type.element_bytes;
  }
  std::vector<LaunchSite> sites;
  std::vector<LaunchSite> unreached;
  for (const Call& call : host.calls_of(unit)) {
    if (call.launch.size() < 2) continue;
    const LaunchTerms terms = read_launch(host, unit, call, type_bytes);
    LaunchSite& site = (is_reached(terms) ? sites : unreached).emplace_back(SiteWriter(kernel, options, terms).write());
    site.location = locate(host.source(), *call.place.at);
  }
  std::ranges::move(unreached, std::back_inserter(sites));
  return sites;
}

}  // namespace
}  // namespace lt::cxx::host

namespace lt {

std::vector<LaunchSite> find_launch_sites(const Source& source, const KernelDeclaration& kernel,
                                          const SiteOptions& options) {
  const cxx::host::HostProgram host(source);
  for (const cxx::Unit* unit : host.functions_named(last_part(kernel.name))) {
    const Location location = locate(host.source(), *unit->name);
    const bool is_kernel = location.file == kernel.location.file && location.line == kernel.location.line &&
                           unit->template_parameters.split_at_commas().size() == kernel.template_parameters.size();
    if (is_kernel) return cxx::host::sites_of(host, *unit, kernel, options);
  }
  return {};
}

}  // namespace lt
