#include "tuner/source/traits.hpp"

#include <algorithm>
#include <utility>

#include "tuner/source/library.hpp"

namespace lt::cxx {
namespace {

using Kind = Unit::Kind;

bool is_on_device(const Program& program, const Unit& unit) {
  if (unit.kind == Kind::invocation) return false;
  const bool declares_objects = unit.kind == Kind::type && !unit.members.empty();
  const Tokens tail = declares_objects ? unit.own_tokens().back() : Tokens();
  const auto is_mark = [&](Tokens tokens, std::size_t i) {
    const Token& token = tokens[i];
    // A library's macro, such as C10_HOST_DEVICE.
    const bool by_name = unit.kind == Kind::function && &token != unit.name && token.text.ends_with("_DEVICE") &&
                         program.defines_of(token.text).empty();
    return by_name || token.is_any("__global__ __device__ __constant__ __shared__ __managed__");
  };
  return any_with_macros(program, unit.head, is_mark) || any_with_macros(program, tail, is_mark);
}

bool is_constant(const Program& program, const Unit& unit) {
  if (expands_to_any(program, unit.head, "constexpr consteval")) return true;
  if (unit.kind != Kind::function) return std::ranges::all_of(unit.declarators, &Declarator::is_const);
  // These cost nothing, and a class may not be usable without them.
  const Tokens tail = std::span(unit.head.end(), unit.tokens.end());
  const bool empty_constructor =
      unit.parent && unit.head.size() == 1 && spell(tail.slice(0, 2)) == "()" && tail[2] == "{" && tail.size() == 4;
  return empty_constructor || (tail.has("default delete") && !unit.head.has("virtual"));
}

Portability portability_in_std(std::string_view name) {
  const std::optional<StdPart> part = std_part(name);
  if (!part || part->kind == StdPart::Kind::opaque) return Portability::host;
  return part->kind == StdPart::Kind::libcudacxx ? Portability::unsure : Portability::portable;
}

class PortabilityChecker {
 public:
  PortabilityChecker(const Program& program, const Outline& outline, std::vector<UnitTraits>& traits)
      : program_(program), outline_(outline), traits_(traits) {
    Names expanded;
    for (std::size_t u = 0; u < traits.size(); ++u) {
      const Unit& unit = outline.units[u];
      for (const std::string_view name : unit.names()) {
        if (!unit.extends || unit.tokens[0] == "using") (unit.parent ? members_ : globals_)[name].push_back(u);
      }
      for (const Token& token : lex(unit.scope)) namespaces_.insert(std::string(token.text));
      if (!traits[u].on_device) continue;
      visit_with_macros(program, unit.tokens, expanded, [&](Tokens tokens, std::size_t i) {
        if (is_free_name(tokens, i)) device_names_.insert(tokens[i].text);
      });
    }
  }

  // A name comes before its uses, so one pass settles nearly all.
  void settle() {
    constexpr int most_passes = 8;
    bool changed = true;
    for (int pass = 0; changed && pass < most_passes; ++pass) {
      changed = false;
      for (std::size_t u = 0; u < traits_.size(); ++u) changed = update(u) || changed;
    }
  }

 private:
  using Index = std::unordered_map<std::string_view, std::vector<std::size_t>>;

  bool is_free_name(Tokens tokens, std::size_t i) const {
    return tokens[i].is_name() && !is_member_access(tokens, i) && !outline_.local_names.contains(&tokens[i]);
  }

  bool worsen(std::size_t u, Portability portability) {
    return std::exchange(traits_[u].portability, std::max(traits_[u].portability, portability)) < portability;
  }

  bool update(std::size_t u) {
    const Unit& unit = outline_.units[u];
    UnitTraits& traits = traits_[u];
    if (traits.head_portability == Portability::host) return false;
    traits.head_portability = std::max(name_match(unit.head, unit), name_match(unit.parameters, unit));
    Portability portability = traits.head_portability;
    for (const Tokens tokens : unit.own_tokens()) portability = std::max(portability, name_match(tokens, unit));
    if (needs_host(unit, traits) || (traits.is_plain_function(unit) && portability == Portability::unsure))
      portability = Portability::host;
    const bool changed = worsen(u, portability);
    const bool shapes_class = unit.parent && (unit.kind == Kind::field || traits.on_device);
    return (shapes_class && worsen(*unit.parent, portability)) || changed;
  }

  bool needs_host(const Unit& unit, const UnitTraits& traits) const {
    if (traits.on_device) return false;
    if (unit.kind == Kind::function) return !traits.is_constant && unit.head.has("__host__ virtual");
    if (unit.kind != Kind::variable)
      return unit.extends && unit.scope == "std::" && unit.name != nullptr &&
             portability_in_std(unit.name->text) == Portability::host;
    return !traits.is_constant || std::ranges::any_of(unit.declarators, [&](const Declarator& declarator) {
      return any_with_macros(program_, declarator.value,
                             [&](Tokens tokens, std::size_t i) { return is_run_time_call(tokens, i, unit); });
    });
  }

  // As in `const double pi = acos(-1.0);`, which only the host can work out.
  bool is_run_time_call(Tokens tokens, std::size_t i, const Unit& unit) const {
    const std::string_view name = tokens[i].text;
    if (!is_free_name(tokens, i) || tokens[i + 1] != "(" || !program_.defines_of(name).empty()) return false;
    if (const auto found = globals_.find(name); found != globals_.end()) {
      return std::ranges::all_of(
                 found->second,
                 [&](std::size_t u) { return outline_.units[u].kind == Kind::function && !traits_[u].is_constant; }) &&
             !unit.head.has("constexpr");
    }
    if ((tokens[i - 1] == "::" && !is_in_std(tokens, i)) || members_.contains(name) ||
        among(name, "min max dim3 offsetof uint")) {
      return false;
    }
    const bool is_type_or_macro = name.ends_with("_t") || is_in_capitals(name);
    return !is_type_or_macro && (!unit.head.has("constexpr") || (is_built_in(name) && !name.starts_with("__")));
  }

  Portability name_match(Tokens tokens, const Unit& unit) const {
    Portability portability = Portability::portable;
    Names expanded;
    visit_with_macros(program_, tokens, expanded, [&](Tokens at, std::size_t i) {
      if (portability != Portability::host) portability = std::max(portability, fit_of_token(at, i, unit));
    });
    return portability;
  }

  std::optional<Portability> best_in(const Index& index, std::string_view name) const {
    const auto found = index.find(name);
    if (found == index.end()) return std::nullopt;
    Portability best = Portability::host;
    for (const std::size_t u : found->second) {
      best = std::min(best, traits_[u].portability);
      if (best == Portability::portable) break;
    }
    return best;
  }

  Portability fit_of_token(Tokens tokens, std::size_t i, const Unit& unit) const {
    const Token& token = tokens[i];
    if (!token.is_name()) return token.is_any("<<< try") ? Portability::host : Portability::portable;
    if (outline_.local_names.contains(&token) || !program_.defines_of(token.text).empty()) return Portability::portable;
    if (is_in_std(tokens, i)) return portability_in_std(token.text);

    // Which class a member belongs to is not known, so it never proves that its user is the host's.
    const bool qualified = tokens[i - 1] == "::";
    const std::optional<Portability> member = best_in(members_, token.text);
    if (is_member_access(tokens, i) || (member && (unit.parent || unit.extends || qualified))) {
      return std::min(member.value_or(Portability::portable), Portability::unsure);
    }
    const bool from_library = qualified && !is_user_namespace(tokens[i - 2].text);
    // Such a function is kept only if device code calls it, and then a value in capitals is likely the spec's.
    const bool from_spec = traits_[index_of(unit)].is_plain_function(unit) && is_in_capitals(token.text) &&
                           tokens[i + 1] != "(" && !tokens[i + 1].is_name();
    return fit_of_name(token, unit).value_or(from_library || from_spec ? Portability::portable : Portability::unsure);
  }

  std::size_t index_of(const Unit& unit) const { return static_cast<std::size_t>(&unit - outline_.units.data()); }

  bool is_user_namespace(std::string_view name) const {
    return !is_device_namespace(name) && namespaces_.contains(std::string(name));
  }

  std::optional<Portability> fit_of_name(const Token& token, const Unit& unit) const {
    const std::string_view name = token.text;
    if (is_device_namespace(name) || is_user_namespace(name) || is_built_in(name)) return Portability::portable;
    if (&token == unit.name && !unit.extends) return Portability::portable;
    if (const std::optional<Portability> global = best_in(globals_, name)) return global;
    if (is_host_name(name)) return Portability::host;
    return device_names_.contains(name) ? std::optional(Portability::portable) : std::nullopt;
  }

  const Program& program_;
  const Outline& outline_;
  std::vector<UnitTraits>& traits_;
  Index globals_;
  Index members_;
  std::unordered_set<std::string> namespaces_;
  Names device_names_;  // whatever these are, device code cannot compile without them
};

}  // namespace

std::vector<UnitTraits> traits_of(const Program& program, const Outline& outline) {
  std::vector<UnitTraits> traits;
  for (const Unit& unit : outline.units) {
    const bool on_device = is_on_device(program, unit);
    traits.push_back({.on_device = on_device,
                      .is_kernel = on_device && expands_to_any(program, unit.head, "__global__"),
                      .is_constant = is_constant(program, unit)});
  }
  PortabilityChecker(program, outline, traits).settle();
  return traits;
}

}  // namespace lt::cxx
