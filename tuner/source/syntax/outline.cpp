#include "tuner/source/syntax/outline.hpp"

#include <algorithm>

namespace lt::cxx {
namespace {

struct Context {
  std::string scope;
  std::optional<std::size_t> parent;
  const Define* macro = nullptr;
  int depth = 0;
};

// "a::b::" for `namespace a::b`.
std::string scope_opened_by(Tokens head) {
  std::string scope;
  for (std::size_t i = 0; i < head.size(); i = head.after(i)) {
    if (head[i].is_name()) scope.append(head[i].text).append("::");
  }
  return scope;
}

class Outliner {
 public:
  explicit Outliner(const Program& program) : program_(program) {}

  std::vector<Unit> units;

  void read(Tokens tokens, Context context) {
    constexpr int deepest = 64;
    if (++context.depth > deepest) {
      add({.tokens = tokens}, context);
      return;
    }
    while (!tokens.empty()) tokens = tokens.slice(std::max<std::size_t>(1, read_first(tokens, context)));
  }

 private:
  // Gives the number of tokens that it read.
  std::size_t read_first(Tokens tokens, const Context& context) {
    if (tokens[0].is_any("; }") || tokens[0].kind == Token::Kind::none) return 1;
    if (tokens[0].is_any("public private protected") && tokens[1] == ":") return 2;
    if (tokens[0] == "_Pragma") return tokens.after(1);

    const bool linkage = tokens[0] == "extern" && tokens[2] == "{";
    if (linkage || tokens[tokens[0] == "inline" ? 1 : 0] == "namespace") {
      if (const std::size_t brace = tokens.find("{ = ;"); tokens[brace] == "{") {
        Context inner = context;
        inner.scope += scope_opened_by(tokens.slice(0, brace));
        read(tokens.inside(brace), inner);
        return tokens.after(brace);
      }
    }
    if (const std::size_t size = invocation_size(tokens, context); size > 0) {
      read_invocation(tokens.slice(0, size), context);
      return size;
    }
    const Unit unit = parse_unit(program_, tokens, context.parent.has_value());
    add(unit, context);
    if (!unit.members.empty()) read(unit.members, {context.scope, units.size() - 1, context.macro, context.depth});
    return unit.tokens.size();
  }

  // Not 0 if `tokens` start with a macro that stands for whole declarations, and not for a part of one.
  std::size_t invocation_size(Tokens tokens, const Context& context) const {
    if (!tokens[0].is_name()) return 0;
    const bool called = tokens[1] == "(";
    const std::size_t size = called ? tokens.after(1) : 1;
    const Token& next = tokens[size];
    const bool ends = next == ";" || size >= tokens.size();
    if (!program_.defines_of(tokens[0].text).empty()) {
      return ends || (next != "{" && expands_to_any(program_, tokens.slice(0, size), "; { }")) ? size : 0;
    }
    if (context.parent && units[*context.parent].name != nullptr && *units[*context.parent].name == tokens[0].text) {
      return 0;
    }
    const bool is_parameter = context.macro != nullptr && context.macro->has_parameter(tokens[0]);
    const bool stands_alone = ends || (next.is_word() && (is_parameter || next.starts_line));
    return called && stands_alone && (is_parameter || is_in_capitals(tokens[0].text)) ? size : 0;
  }

  // A macro may give a kernel and its launcher, so its body is outlined too.
  void read_invocation(Tokens tokens, const Context& context) {
    add({.kind = Unit::Kind::invocation, .tokens = tokens, .head = tokens}, context);
    // Several classes may share the fields that a macro gives, so they must not go with one.
    if (context.parent) return;
    // Where an argument gives the execution space, the body alone would look like host code.
    if (std::ranges::any_of(tokens, [](const Token& token) { return token.is_any("__device__ __global__"); })) return;
    for (const Token& token : tokens) {
      for (const Define& define : program_.defines_of(token.text)) {
        const bool declares = &token == tokens.begin() || (define.takes_arguments && define.body.has("; {"));
        if (!declares || !outlined_.insert(&define).second) continue;
        read(define.body, {context.scope, std::nullopt, &define, context.depth});
      }
    }
  }

  void add(Unit unit, const Context& context) {
    unit.scope = context.scope;
    unit.parent = context.parent;
    unit.macro = context.macro;
    units.push_back(std::move(unit));
  }

  const Program& program_;
  std::unordered_set<const Define*> outlined_;
};

std::vector<Declarator> locals_of(const Unit& unit) {
  const bool is_enum = unit.kind == Unit::Kind::type && unit.head.has("enum");
  std::vector<Declarator> locals = find_locals(is_enum ? unit.head : unit.own_tokens().front());
  std::erase_if(locals, [&](const Declarator& local) {
    return local.name >= unit.parameters.begin() && local.name < unit.parameters.end();
  });
  for (Declarator& local : locals) {
    if (local.name < unit.head.begin()) local.scope_end = unit.tokens.end();
  }
  for (const Tokens piece : unit.parameters.split_at_commas()) {
    Declarator parameter = parse_parameter(piece);
    parameter.scope_end = unit.tokens.end();
    if (parameter.name != nullptr) locals.push_back(parameter);
  }
  return locals;
}

void mark_local_names(Tokens tokens, std::span<const Declarator> locals, std::unordered_set<const Token*>& marked) {
  std::unordered_map<const Token*, const Token*> scope_from;
  for (const Declarator& local : locals) scope_from[local.name] = local.scope_end;
  std::unordered_map<std::string_view, const Token*> scope_ends;
  for (const Token& token : tokens) {
    if (!token.is_name()) continue;
    const Token*& end = scope_ends.try_emplace(token.text, &token).first->second;
    if (const auto scope = scope_from.find(&token); scope != scope_from.end()) end = std::max(end, scope->second);
    if (&token < end && (&token)[-1] != "::") marked.insert(&token);
  }
}

}  // namespace

Outline outline_of(const Program& program) {
  Outliner outliner(program);
  outliner.read(program.code, {});
  Outline outline{std::move(outliner.units)};
  for (Unit& unit : outline.units) {
    unit.locals = locals_of(unit);
    if (!unit.locals.empty()) mark_local_names(unit.tokens, unit.locals, outline.local_names);
  }
  return outline;
}

}  // namespace lt::cxx
