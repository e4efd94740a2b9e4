#include "tuner/source/device_code.hpp"

#include <algorithm>
#include <utility>

#include "tuner/source/library.hpp"

namespace lt::cxx {
namespace {

using Kind = Unit::Kind;

// Follows names outward from what is marked for the device. Scopes and overloads are not resolved: a name reaches
// all that bear it, so too much may be kept, but never too little.
class UseFinder {
 public:
  explicit UseFinder(DeviceCode& code) : code_(code), units_(code.outline.units), members_(units_.size()) {
    for (std::size_t u = 0; u < units_.size(); ++u) {
      if (units_[u].parent) members_[*units_[u].parent].push_back(u);
      if (units_[u].macro != nullptr) outlined_macros_.insert(units_[u].macro->name->text);
      for (const std::string_view name : units_[u].names()) {
        by_name_[name].push_back(u);
        if (code.traits[u].on_device && !units_[u].parent) device_functions_.insert(name);
        if (!units_[u].extends) declared_.insert(name);
      }
    }
  }

  void run() {
    for (std::size_t u = 0; u < units_.size(); ++u) {
      if (is_root(u)) keep(u);
    }
    for (const Directive& directive : code_.program.directives) {
      if (among(directive.name(), "include error undef")) mark_deciding(directive.branch());
      if (directive.name() == "include" && !header_name_at(directive.operands()))
        pending_.push_back(directive.operands());
    }
    follow_all();
    for (std::size_t u = 0; u < units_.size(); ++u) {
      if (code_.roles[u] == Role::host && is_spare(u)) code_.roles[u] = Role::spare;
      code_.removed[u] = code_.roles[u] == Role::host;
    }

    // What NVRTC cannot have is device code all the same, for nvcc may compile it.
    past_nvrtc_ = true;
    for (std::size_t u = 0; u < units_.size(); ++u) {
      if (code_.traits[u].on_device || unfit_.contains(u)) keep(u);
    }
    follow_all();
  }

 private:
  void follow_all() {
    // A pragma counts once the function around it does, and may in turn name more.
    for (int round = 0; round < 2; ++round) {
      while (!pending_.empty()) follow_next();
      for (const Directive& directive : code_.program.directives) {
        if (directive.name() == "pragma" && code_.depends_on(directive)) pending_.push_back(directive.operands());
      }
    }
  }

  // Those that take effect without being named by device code.
  bool is_root(std::size_t u) const {
    const Unit& unit = units_[u];
    const UnitTraits& traits = code_.traits[u];
    if (traits.is_kernel) return true;
    if (traits.on_device)
      return (unit.parent ? code_.traits[*unit.parent] : traits).portability != Portability::host || is_operator(u);
    if (unit.parent || traits.is_plain_function(unit)) return false;
    if (unit.kind == Kind::invocation) return is_device_invocation(unit);
    if (unit.kind == Kind::other || is_operator(u)) return traits.portability != Portability::host;
    if (unit.kind == Kind::directive) return traits.portability == Portability::portable;
    // What a macro declares may take its name from an argument.
    if (unit.macro != nullptr) return traits.portability != Portability::host;
    const bool extends_library =
        unit.extends && unit.is_template && unit.name != nullptr && !declared_.contains(unit.name->text);
    return extends_library && traits.portability != Portability::host;
  }

  bool is_operator(std::size_t u) const {
    return !units_[u].parent && units_[u].name != nullptr && *units_[u].name == "operator" &&
           code_.traits[u].head_portability != Portability::host;
  }

  // The host code in the macro's body goes by itself, so only the arguments can rule it out.
  bool is_device_invocation(const Unit& unit) const {
    const Tokens tokens = unit.tokens;
    if (code_.program.defines_of(tokens[0].text).empty()) {
      return unit.macro != nullptr ? unit.macro->has_parameter(tokens[0])
                                   : expands_to_any(code_.program, tokens, "__global__ __device__");
    }
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (tokens[i + 1] == "::" && is_host_name(tokens[i].text)) return false;
    }
    return true;
  }

  bool comes_with_class(std::size_t u) const {
    const Unit& unit = units_[u];
    const UnitTraits& traits = code_.traits[u];
    if (unit.kind == Kind::field || unit.kind == Kind::invocation || traits.on_device) return true;
    return !traits.is_plain_function(unit) && traits.portability != Portability::host;
  }

  // Whether device code that uses its name may mean it.
  bool may_be_meant(std::size_t u, bool called) const {
    const Unit& unit = units_[u];
    const UnitTraits& traits = code_.traits[u];
    if (!traits.is_plain_function(unit)) return traits.on_device || traits.is_constant || unit.kind != Kind::variable;
    // nvcc lets device code name such a function only in decltype or sizeof, but other tuners let it call one.
    if (!called || ((unit.parent || unit.extends) && traits.portability != Portability::portable)) return false;
    return unit.parent || (!device_functions_.contains(unit.name->text) && !is_built_in(unit.name->text));
  }

  bool suits_nvrtc(std::size_t u) const {
    const Unit& unit = units_[u];
    const UnitTraits& traits = code_.traits[u];
    // To drop an overload or a specialisation would silently select another.
    const bool has_rivals = unit.kind == Kind::function || unit.kind == Kind::type || unit.is_template;
    return traits.on_device ||
           (has_rivals && !traits.is_plain_function(unit) ? traits.head_portability : traits.portability) !=
               Portability::host;
  }

  bool is_spare(std::size_t u) const {
    const Unit& unit = units_[u];
    const UnitTraits& traits = code_.traits[u];
    if (traits.portability != Portability::portable || unit.kind == Kind::invocation || unit.tokens[0] == "namespace")
      return false;
    if (unit.parent) return code_.roles[*unit.parent] == Role::spare && comes_with_class(u) && names_only_kept(u);
    // An object may need its constructor run, and an array takes time to compile.
    const auto is_harmless = [](const Declarator& object) {
      const bool scalar = std::ranges::none_of(
          object.type, [](const Token& token) { return token.is_name() && !is_basic(token.text); });
      return object.is_alias() ||
             (object.is_const() && !object.tokens.has("[") && (scalar || object.type.has("constexpr")));
    };
    const auto stands = [&](std::size_t member) {
      return units_[member].kind != Kind::field || names_only_kept(member);
    };
    return !traits.is_plain_function(unit) && std::ranges::all_of(unit.declarators, is_harmless) &&
           names_only_kept(u) && std::ranges::all_of(members_[u], stands);
  }

  // Whether nothing that it names from earlier in the source is gone.
  bool names_only_kept(std::size_t u) const {
    const std::size_t self = units_[u].parent.value_or(u);
    const auto is_gone = [&](Tokens tokens, std::size_t i) {
      const auto found = by_name_.find(tokens[i].text);
      if (found == by_name_.end() || code_.outline.local_names.contains(&tokens[i])) return false;
      const auto remains = [&](std::size_t other) { return code_.roles[other] != Role::host && !units_[other].parent; };
      const std::size_t first = found->second.front();
      return first < self && &tokens[i] != units_[u].name && !units_[first].parent &&
             std::ranges::none_of(found->second, remains);
    };
    return std::ranges::none_of(units_[u].own_tokens(),
                                [&](Tokens tokens) { return any_with_macros(code_.program, tokens, is_gone); });
  }

  void keep(std::size_t u) {
    if (std::exchange(code_.roles[u], Role::device) == Role::device) return;
    const Unit& unit = units_[u];
    if (unit.parent) keep(*unit.parent);
    for (const Tokens tokens : unit.own_tokens()) pending_.push_back(tokens);
    // The units of a macro's body speak for it, so it is not followed as a whole.
    for (const Token& token : unit.kind == Kind::invocation ? unit.tokens : Tokens()) {
      if (outlined_macros_.contains(token.text)) code_.macros.insert(token.text);
    }
    for (const std::size_t member : members_[u]) {
      if (comes_with_class(member)) keep(member);
    }
    if (const auto waiting = waiting_.find(u); waiting != waiting_.end()) {
      for (const std::size_t member : waiting->second) keep(member);
    }
  }

  // A branch is taken or not by its own condition, those before it, and those around it.
  void mark_deciding(std::size_t index) {
    while (index != 0 && marked_.insert(index).second) {
      const Branch& branch = code_.program.branches[index];
      code_.deciding[branch.first] = true;
      pending_.push_back(branch.condition);
      index = branch.previous;
    }
  }

  void follow_next() {
    const Tokens next = pending_.back();
    pending_.pop_back();
    visit_with_macros(code_.program, next, code_.macros, [&](Tokens tokens, std::size_t i) {
      mark_deciding(tokens[i].branch);
      if (tokens[i].is_name() && !code_.outline.local_names.contains(&tokens[i])) follow_name(tokens, i);
    });
  }

  void follow_name(Tokens tokens, std::size_t i) {
    const std::string_view name = tokens[i].text;
    const bool called = tokens[i + 1].is_any("( <");
    const bool accessed = is_member_access(tokens, i);
    const bool qualified = tokens[i - 1] == "::";
    const unsigned manner = 1U << ((called ? 1U : 0U) + (accessed ? 2U : 0U) + (qualified ? 4U : 0U));
    if ((std::exchange(followed_[name], followed_[name] | manner) & manner) != 0) return;
    for (const Define& define : code_.program.defines_of(name)) mark_deciding(define.name->branch);
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return;
    for (const std::size_t u : found->second) {
      const std::optional<std::size_t> parent = units_[u].parent;
      if (!may_be_meant(u, called) || (accessed && !parent && !units_[u].extends)) continue;
      if (!past_nvrtc_ && !suits_nvrtc(u)) {
        if (!parent || code_.roles[*parent] == Role::device) unfit_.insert(u);
        continue;
      }
      // `Config::tile` reaches a class that only the kernel's name in the spec gives.
      const bool reaches_class = qualified && parent && code_.traits[*parent].portability != Portability::host &&
                                 !code_.traits[u].is_plain_function(units_[u]);
      if (!parent || reaches_class || code_.roles[*parent] == Role::device) {
        keep(u);
      } else {
        waiting_[*parent].push_back(u);
      }
    }
  }

  DeviceCode& code_;
  const std::vector<Unit>& units_;
  std::vector<std::vector<std::size_t>> members_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_name_;
  std::unordered_map<std::string_view, unsigned> followed_;
  std::unordered_map<std::size_t, std::vector<std::size_t>> waiting_;  // named members of classes not yet kept
  std::unordered_set<std::size_t> marked_;
  Names device_functions_;
  Names declared_;
  Names outlined_macros_;
  std::vector<Tokens> pending_;
  std::unordered_set<std::size_t> unfit_;
  bool past_nvrtc_ = false;
};

}  // namespace

DeviceCode::DeviceCode(const Source& source)
    : program(source),
      outline(outline_of(program)),
      traits(traits_of(program, outline)),
      roles(outline.units.size(), Role::host),
      removed(outline.units.size()),
      owners(program.code.size()),
      deciding(program.branches.size()) {
  for (std::size_t u = 0; u < outline.units.size(); ++u) {
    const Unit& unit = outline.units[u];
    if (unit.macro != nullptr) continue;
    std::fill_n(owners.begin() + (unit.tokens.begin() - program.code.data()), unit.tokens.size(), u);
  }
  UseFinder(*this).run();
}

std::optional<std::size_t> DeviceCode::unit_around(const Directive& directive) const {
  if (directive.position >= owners.size()) return std::nullopt;
  std::optional<std::size_t> unit = owners[directive.position];
  while (unit && outline.units[*unit].tokens.begin() == &program.code[directive.position]) {
    unit = outline.units[*unit].parent;
  }
  return unit;
}

bool DeviceCode::depends_on(const Directive& directive) const {
  const std::string_view name = directive.name();
  if (among(name, "if ifdef ifndef elif else endif")) return deciding[program.branches[directive.branch()].first];
  const std::string_view operand = directive.operands()[0].text;
  if (among(name, "define undef")) return macros.contains(operand) || configures_headers(operand);
  if (name == "include") return !header_name_at(directive.operands());
  const std::optional<std::size_t> unit = unit_around(directive);
  return name == "pragma" && operand != "once" && (!unit || roles[*unit] == Role::device);
}

}  // namespace lt::cxx
