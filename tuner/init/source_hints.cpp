#include "tuner/init/source_hints.hpp"

#include <algorithm>
#include <cctype>

#include "drivers/cuda/cpp_names.hpp"
#include "tuner/expression/expression.hpp"
#include "tuner/source/device_code.hpp"
#include "tuner/source/lookup.hpp"

namespace lt::draft {
namespace {

using namespace cxx;

constexpr std::string_view built_in_vectors = "threadIdx blockIdx blockDim gridDim";

const Unit& unit_of(const Source& source, const DeviceCode& code, const KernelDeclaration& kernel) {
  for (const Unit& unit : code.outline.units) {
    if (unit.name == nullptr || !unit.has_body || *unit.name != last_part(kernel.name)) continue;
    if (to_string(locate(source, *unit.name)) == to_string(kernel.location)) return unit;
  }
  refuse(kernel.location, "there is no kernel '{}' here", kernel.name);
}

bool matches(const Token& token, std::string alternatives) {
  if (alternatives == "_") return token.is_name();
  if (alternatives == "#") return token.kind == Token::Kind::number;
  std::ranges::replace(alternatives, '|', ' ');
  return token.is_any(alternatives);
}

// "256u" and "1'024" as Python writes them.
std::string plain_number(std::string_view number) {
  std::string digits(number.substr(0, number.find_last_not_of("uUlL") + 1));
  std::erase(digits, '\'');
  return digits;
}

// Absent for a name whose meaning must be looked up.
std::optional<std::string> own_word(const Token& token, const Spellings& parameters) {
  if (const auto parameter = parameters.find(token.text); parameter != parameters.end()) return parameter->second;
  if (token.kind == Token::Kind::number) return plain_number(token.text);
  if (token == "/") return "//";
  return token.is_any("+ - * % << ( )") ? std::optional(std::string(token.text)) : std::nullopt;
}

std::unordered_multimap<std::string_view, const Unit*> usable_units(const DeviceCode& code) {
  std::unordered_multimap<std::string_view, const Unit*> by_name;
  for (std::size_t u = 0; u < code.roles.size(); ++u) {
    const Unit& unit = code.outline.units[u];
    if (code.roles[u] == Role::host || code.traits[u].is_kernel || unit.kind == Unit::Kind::field) continue;
    for (const std::string_view name : unit.names()) by_name.emplace(name, &unit);
  }
  return by_name;
}

}  // namespace

SourceHints::SourceHints(const Source& source, const KernelDeclaration& kernel)
    : declaration_(kernel),
      source_(with_declarations_expanded(source)),
      code_(source_),
      kernel_(unit_of(source_, code_, kernel)) {
  gather();
  tokens_ = lex(text_);
  pair_brackets(tokens_);
}

void SourceHints::gather() {
  const std::vector<Unit>& units = code_.outline.units;
  const auto by_name = usable_units(code_);
  std::vector<const Unit*> reached{&kernel_};
  Names expanded;
  const auto note = [&](Tokens tokens, std::size_t i) {
    const Token& token = tokens[i];
    if (code_.outline.local_names.contains(&token) || !used_.insert(token.text).second) return;
    for (const Define& define : code_.program.defines_of(token.text)) transcribe(define.body, nullptr);
    for (auto [found, end] = by_name.equal_range(token.text); found != end; ++found) reached.push_back(found->second);
  };
  while (!reached.empty()) {
    const Unit& unit = *reached.back();
    reached.pop_back();
    if (unit.kind != Unit::Kind::type) transcribe(unit.tokens, &unit);
    visit_with_macros(code_.program, unit.tokens, expanded, [&](Tokens tokens, std::size_t i) {
      // To use one variable of a statement is not to use the others.
      if (std::ranges::count(unit.declarators, &tokens[i], &Declarator::name) == 0) note(tokens, i);
    });
    for (const Directive& directive : code_.program.directives) {
      if (!among(directive.name(), "if elif pragma")) continue;
      const std::optional<std::size_t> around = code_.unit_around(directive);
      if (!around || &units[*around] == &unit) visit_with_macros(code_.program, directive.operands(), expanded, note);
    }
  }
}

void SourceHints::transcribe(Tokens tokens, const Unit* owner) {
  const auto built_in = [](Tokens at) { return fmt::format("{}_{}", at[0].text, at[2].text); };
  std::map<std::string_view, std::string> copies;
  // Kernel Tuner's names for the block, which each launch gives a value.
  for (const auto& [name, meaning] :
       {std::pair{"block_size_x", "blockDim_x"}, {"block_size_y", "blockDim_y"}, {"block_size_z", "blockDim_z"}}) {
    if (code_.program.defines_of(name).empty() && !declares(name)) copies[name] = meaning;
  }
  for (const Declarator& local : owner != nullptr ? std::span(owner->locals) : std::span<const Declarator>()) {
    if (local.value.size() == 3 && local.value[0].is_any(built_in_vectors) && local.scope_end == tokens.end() - 1) {
      copies[local.name->text] = built_in(local.value);
    }
  }
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const auto copy = copies.find(tokens[i].text);
    if (tokens[i].is_any(built_in_vectors) && tokens[i + 1] == ".") {
      text_ += built_in(tokens.slice(i)) + " ";
      i += 2;
    } else if (tokens[i].is_name() && tokens[i + 1].is_any(". ->")) {
      ++i;
    } else {
      text_.append(copy != copies.end() ? copy->second : tokens[i].text).append(" ");
    }
  }
  text_ += ";\n";
}

std::vector<Tokens> SourceHints::find(std::string_view pattern) const {
  const std::vector<std::string_view> steps = split_words(pattern);
  std::vector<Tokens> found;
  for (Tokens rest = tokens_; !rest.empty(); rest = rest.slice(1)) {
    std::size_t step = 0;
    while (step < steps.size() && matches(rest[step], std::string(steps[step]))) ++step;
    if (step == steps.size()) found.push_back(rest);
  }
  return found;
}

std::vector<Tokens> SourceHints::indices() const {
  std::vector<Tokens> all;
  for (const Tokens subscript : find("[")) all.push_back(subscript.inside(0));
  // A pointer that is moved to its row is indexed as surely as one with a subscript.
  for (const Tokens step : find("+= _")) {
    if (kernel_.parameters.has(step.begin()[-1].text)) all.push_back(step.slice(1, step.find(";")));
  }
  Names followed;
  for (std::size_t next = 0; next < all.size(); ++next) {
    for (const Token& token : Tokens(all[next])) {
      if (!token.is_name() || !followed.insert(token.text).second) continue;
      for (const Tokens at : find(fmt::format("{} =", token.text))) all.push_back(at.slice(2, at.find("; , )")));
    }
  }
  return all;
}

std::vector<Tokens> SourceHints::meanings_of(std::string_view name) const {
  std::vector<Tokens> meanings;
  for (const Declarator& local : kernel_.locals) {
    if (*local.name == name) return {local.is_const() ? local.value : Tokens()};
  }
  for (const Define& define : code_.program.defines_of(name)) {
    if (!define.takes_arguments) meanings.push_back(define.body);
  }
  for (const Unit& unit : code_.outline.units) {
    for (const Declarator& declarator : unit.declarators) {
      if (*declarator.name == name && declarator.is_const()) meanings.push_back(declarator.value);
    }
  }
  return meanings;
}

std::optional<std::string> SourceHints::translate(Tokens tokens, const Spellings& parameters, int depth) const {
  constexpr int deepest = 6;
  if (tokens.empty() || depth > deepest) return std::nullopt;
  std::string rule;
  for (const Token& token : tokens) {
    std::optional<std::string> word = own_word(token, parameters);
    for (const Tokens meaning : word ? std::vector<Tokens>() : meanings_of(token.text)) {
      if (const auto inner = translate(meaning, parameters, depth + 1); inner && !word) {
        word = tokens.size() == 1 ? *inner : in_brackets(*inner);
      }
    }
    if (!word) return std::nullopt;
    rule += (rule.empty() || rule.ends_with('(') || token == ")" ? "" : " ") + *word;
  }
  return rule;
}

std::optional<std::string> SourceHints::rule_of(std::string_view text, const Spellings& parameters) const {
  return translate(lex(text), parameters);
}

std::optional<std::string> SourceHints::launch_bound(const Spellings& parameters) const {
  const Tokens bounds = kernel_.tokens.inside(kernel_.tokens.find("__launch_bounds__") + 1);
  return translate(bounds.slice(0, bounds.find(",")), parameters);
}

std::vector<std::vector<std::string>> SourceHints::template_arguments() const {
  std::vector<std::vector<std::string>> lists;
  for (Tokens rest = code_.program.code; !rest.empty(); rest = rest.slice(1)) {
    if (rest[0] != kernel_.name->text || rest[1] != "<") continue;
    std::ranges::transform(template_parameters_at(rest, 0).split_at_commas(), std::back_inserter(lists.emplace_back()),
                           spell);
  }
  return lists;
}

std::vector<LaunchSite> SourceHints::launch_sites(const SiteOptions& options) const {
  return find_launch_sites(source_, declaration_, options);
}

std::vector<std::string> SourceHints::parameter_names(std::size_t count) const {
  std::vector<std::string> names(count);
  for (Tokens rest = std::span(kernel_.name, Tokens(code_.program.code).end()); !rest.empty(); rest = rest.slice(1)) {
    if (rest[0] != kernel_.name->text || rest[1] != "(") continue;
    std::vector<Tokens> parameters = likely_items(code_.program, rest.inside(1), rest[0]);
    if (parameters.size() != count) parameters = rest.inside(1).split_at_commas();
    if (parameters.size() != count) continue;
    std::ranges::transform(parameters, names.begin(), [](Tokens parameter) {
      const Token* name = parse_parameter(parameter).name;
      return name != nullptr ? name->text : "";
    });
    break;
  }
  return names;
}

std::vector<DeclaredParameter> SourceHints::members_of(std::string_view type) const {
  const std::string_view bare = type.substr(0, type.find('<'));
  if (bare.find("std::") != std::string_view::npos && bare.ends_with("::pair")) return {{"first"}, {"second"}};
  return cxx::members_of(code_, last_part(type));
}

bool SourceHints::declares(std::string_view name) const {
  return std::ranges::any_of(code_.outline.units, [&](const Unit& unit) {
    return !unit.parent && std::ranges::count(unit.names(), last_part(name)) > 0;
  });
}

bool SourceHints::has_texture_references() const {
  return std::ranges::any_of(code_.outline.units, [](const Unit& unit) {
    return unit.kind == Unit::Kind::variable && unit.tokens[unit.tokens.find("texture") + 1] == "<";
  });
}

bool SourceHints::is_initialised(std::string_view variable) const {
  return storage_of(code_, last_part(variable)) == Storage::initialised;
}

std::optional<std::int64_t> integer_of(const std::optional<std::string>& rule, const Bindings& scope) {
  if (!rule) return std::nullopt;
  try {
    const Value value = Expression(*rule).evaluate(scope);
    if (const auto* integer = value.get_if<std::int64_t>()) return *integer;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<std::string> names_in(const std::string& rule) {
  try {
    return Expression(rule).names();
  } catch (const Error&) {
    return {};
  }
}

bool reads(const std::optional<std::string>& rule, std::string_view name) {
  return rule && std::ranges::count(names_in(*rule), name) > 0;
}

std::string with_name_replaced(const std::string& rule, std::string_view name, std::string_view replacement) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::string replaced;
  for (auto start = rule.begin(); start != rule.end();) {
    const auto end =
        in_name(static_cast<unsigned char>(*start)) ? std::find_if_not(start, rule.end(), in_name) : start + 1;
    const std::string_view word(start, end);
    replaced += word == name ? replacement : word;
    start = end;
  }
  return replaced;
}

std::string in_brackets(const std::string& rule) {
  return rule.find(' ') == std::string::npos ? rule : "(" + rule + ")";
}

std::string plain_name(std::string_view name) {
  std::string plain;
  bool after_lower = false;
  for (const char letter : name) {
    const auto c = static_cast<unsigned char>(letter);
    if (after_lower && std::isupper(c) != 0) plain += '_';
    plain += static_cast<char>(std::tolower(c));
    after_lower = std::islower(c) != 0;
  }
  return plain;
}

}  // namespace lt::draft
