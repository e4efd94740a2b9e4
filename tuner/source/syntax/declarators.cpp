#include "tuner/source/syntax/declarators.hpp"

namespace lt::cxx {
namespace {

constexpr std::string_view qualifiers = "const volatile __restrict__ __restrict";
constexpr std::string_view type_keywords =
    "int float double void bool char unsigned signed long short auto wchar_t char8_t char16_t char32_t __int128";
constexpr std::string_view other_specifiers =
    "const volatile static extern inline constexpr consteval constinit mutable register thread_local typedef typename "
    "friend virtual explicit __shared__ __device__ __constant__ __managed__ __host__ __global__ __forceinline__ "
    "__noinline__ __inline__ __grid_constant__ __restrict__";

// The index after any attributes, such as `__align__(16)` or `[[nodiscard]]`.
std::size_t after_attributes(Tokens tokens, std::size_t index) {
  constexpr std::string_view attributes =
      "__align__ alignas __attribute__ __declspec __launch_bounds__ __maxnreg__ __cluster_dims__ __block_size__ "
      "_Pragma";
  while (true) {
    if (tokens[index] == "[" && tokens[index + 1] == "[") {
      index = tokens.after(index);
    } else if (tokens[index + 1] == "(" && tokens[index].is_any(attributes)) {
      index = tokens.after(index + 1);
    } else {
      return index;
    }
  }
}

// The index after `a::b<c>::d`.
std::size_t after_qualified_name(Tokens tokens, std::size_t i) {
  if (tokens[i] == "::") ++i;
  while (tokens[i].is_name()) {
    ++i;
    if (tokens[i] == "<" && tokens.after_angles(i) > i + 1) i = tokens.after_angles(i);
    if (tokens[i] != "::") break;
    i += tokens[i + 1] == "template" ? 2U : 1U;
  }
  return i;
}

std::size_t after_class(Tokens tokens, std::size_t i) {
  while (tokens[i].is_any("struct class union enum")) ++i;
  i = after_qualified_name(tokens, after_attributes(tokens, i));
  // An attribute may be a macro, as in `struct ALIGN(16) Pixel {`.
  const std::size_t body = tokens.find("{ ; =", i);
  const bool defined = tokens[body] == "{" && (!tokens[i].is_name() || tokens[i] == "final" || tokens[i + 1] == "{");
  return defined ? tokens.after(body) : i;
}

// The index after a name that is a type, or a macro for a specifier, as in `ALIGN(16) float x`.
std::size_t after_named_specifier(Tokens tokens, std::size_t i, bool typed) {
  const std::size_t next = after_qualified_name(tokens, i);
  const Token& beyond = tokens[tokens.after(next)];
  const bool takes_arguments = tokens[next] == "(" && (beyond.is_any(type_keywords) || (typed && beyond.is_name()));
  return takes_arguments ? tokens.after(next) : next;
}

std::size_t after_decltype(Tokens tokens, std::size_t i) {
  const std::size_t next = tokens.after(i + 1);
  return tokens[next] == "::" ? after_qualified_name(tokens, next) : next;
}

// The index after the specifiers, or 0 if they name no type.
std::size_t after_type(Tokens tokens) {
  bool typed = false;
  for (std::size_t i = 0;;) {
    i = after_attributes(tokens, i);
    const Token& token = tokens[i];
    std::size_t next = i + 1;
    if (token.is_any(other_specifiers) || (token.kind == Token::Kind::literal && tokens[i - 1] == "extern")) {
      i = next;
      continue;
    }
    if (token.is_any("struct class union enum")) {
      next = after_class(tokens, i);
    } else if (token == "decltype") {
      next = after_decltype(tokens, i);
    } else if (token.is_name() || token == "::") {
      next = after_named_specifier(tokens, i, typed);
      // Only before a word or a star is a second name still a specifier.
      const bool more = tokens[after_attributes(tokens, next)].is_word() || tokens[next].is_any("* & &&");
      if (typed && !more) return i;
    } else if (!token.is_any(type_keywords)) {
      return typed ? i : 0;
    }
    typed = true;
    i = next;
  }
}

// Reads the declarator at `i` and its initialiser, and gives the index after them.
std::size_t read_declarator(Tokens tokens, std::size_t i, Declarator& declarator) {
  const std::size_t first = i;
  while (tokens[i].is_any("* & && ...") || tokens[i].is_any(qualifiers) ||
         (tokens[i].is_name() && tokens[i + 1].is_name())) {
    ++i;
  }
  if (tokens[i] == "(" && tokens[i + 1].is_any("* &") && tokens[tokens.after(i)].is_any("( [")) {
    const Tokens inner = tokens.inside(i);
    const Token& name = inner[inner.find("[") - 1];
    if (name.is_name()) declarator.name = &name;
    i = tokens.after(tokens.after(i));
  } else if (tokens[i].is_name()) {
    const std::size_t end = after_qualified_name(tokens, i);
    for (; i < end; i = tokens.after_angles(i)) declarator.name = tokens[i].is_name() ? &tokens[i] : declarator.name;
  }
  while (tokens[i] == "[") i = tokens.after(i);
  declarator.tokens = tokens.slice(first, i);

  i = after_attributes(tokens, i);
  if (tokens[i].is_any("( {")) {
    declarator.value = tokens.inside(i);
    return tokens.after(i);
  }
  if (!tokens[i].is_any("= :")) return i;
  std::size_t end = i;
  while (end < tokens.size() && !tokens[end].is_any(", ;")) end = tokens.after_angles(end);
  if (tokens[i] == "=") declarator.value = tokens.slice(i + 1, end);
  return end;
}

std::vector<Declarator> parse_bindings(Tokens statement, std::size_t bracket) {
  std::vector<Declarator> names;
  for (const Token& token : statement.inside(bracket)) {
    if (token.is_name()) names.push_back({.name = &token, .alone = false});
  }
  return names;
}

class LocalFinder {
 public:
  std::vector<Declarator> found;

  void search(Tokens tokens, int depth) {
    constexpr int deepest = 100;
    if (depth > deepest) return;
    for (std::size_t i = 0; i < tokens.size(); i = tokens.after(i)) {
      if (tokens[i] == "template" && tokens[i + 1] == "<") {
        add_parameters(template_parameters_at(tokens, i), true, tokens.end());
      }
      if (tokens[i].extent == 1) continue;
      if (tokens[i] == "(") add_parenthesised(tokens, i);
      if (tokens[i] == "{" && opens_enum(tokens, i)) add(parse_enumerators(tokens.inside(i)), tokens.end());
      if (tokens[i] == "{") add_statements(tokens.inside(i));
      search(tokens.inside(i), depth + 1);
    }
  }

 private:
  static bool opens_enum(Tokens tokens, std::size_t brace) {
    while (tokens[brace - 1] != "enum" && (tokens[brace - 1].is_word() || tokens[brace - 1] == ":")) --brace;
    return tokens[brace - 1] == "enum";
  }

  void add(const std::vector<Declarator>& declarators, const Token* scope_end) {
    for (const Declarator& declarator : declarators) {
      if (declarator.name != nullptr) found.emplace_back(declarator).scope_end = scope_end;
    }
  }

  // `f(a * b)` may be a call, but `f(float* b)` and `f(a b)` may not.
  void add_parameters(Tokens list, bool certain, const Token* scope_end) {
    for (const Tokens piece : list.split_at_commas()) {
      const Declarator parameter = parse_parameter(piece);
      const bool by_keyword = parameter.type.has(type_keywords) || piece.has(qualifiers);
      const bool by_shape = parameter.type.size() == 1 && parameter.tokens[0].is_name();
      if (certain || by_keyword || by_shape) add({parameter}, scope_end);
    }
  }

  void add_parenthesised(Tokens tokens, std::size_t i) {
    const Tokens inside = tokens.inside(i);
    const std::size_t next = tokens.after(i);
    constexpr std::size_t longest_statement = 1000;
    const std::size_t body = tokens.slice(0, next + longest_statement).find("{ ;", next);
    const Token* scope_end = tokens.slice(0, tokens.after(body)).end();
    if (tokens[i - 1].is_any("for if while switch constexpr")) {
      const Tokens first = inside.slice(0, inside.find(";"));
      if (tokens[i - 1] == "for" || first.has("=")) add(parse_declaration(first), scope_end);
    } else {
      add_parameters(inside, tokens[i - 1] == "]" && tokens[next].is_any("{ -> mutable"), scope_end);
    }
  }

  void add_statements(Tokens block) {
    for (std::size_t first = 0; first < block.size();) {
      const std::size_t end = block.find(";", first);
      // Without a semicolon these are the items of a list.
      if (end == block.size()) return;
      constexpr int most_attempts = 64;
      for (int attempt = 0; attempt < most_attempts && first < end; ++attempt) {
        const std::vector<Declarator> declarators = parse_declaration(block.slice(first, end));
        add(declarators, block.end());
        const Tokens rest = block.slice(0, end);
        const std::size_t boundary = rest.find("{ : ? =", first);
        if (!declarators.empty() || rest[boundary].is_any("? =")) break;
        first = rest.after(boundary);
      }
      first = end + 1;
    }
  }
};

}  // namespace

bool Declarator::is_const() const {
  if (enumerator || type.has("constexpr")) return true;
  const Token* star = nullptr;
  for (const Token& token : tokens) star = token.is_any("* &") && &token < name ? &token : star;
  return star != nullptr ? star[1] == "const" : type.has("const");
}

Tokens template_parameters_at(Tokens tokens, std::size_t index) {
  return tokens.slice(index + 2, tokens.after_angles(index + 1) - 1);
}

std::vector<Declarator> parse_declaration(Tokens statement) {
  if (statement.back() == ";") statement = statement.slice(0, statement.size() - 1);
  if (statement[0].is_any("using concept") && statement[1].is_name() && statement[2] == "=") {
    return {{&statement[1], statement.slice(0, 1), statement.slice(1, 2), statement.slice(3)}};
  }
  const std::size_t type_end = after_type(statement);
  if (type_end == 0) return {};
  if (const std::size_t i = type_end + (statement[type_end].is_any("& &&") ? 1 : 0);
      statement[type_end - 1] == "auto" && statement[i] == "[") {
    return parse_bindings(statement, i);
  }
  std::vector<Declarator> declarators;
  for (std::size_t i = type_end; i < statement.size(); ++i) {
    Declarator& declarator = declarators.emplace_back(Declarator{.type = statement.slice(0, type_end)});
    i = read_declarator(statement, i, declarator);
    if (declarator.name == nullptr || (i < statement.size() && statement[i] != ",")) return {};
  }
  for (Declarator& declarator : declarators) declarator.alone = declarators.size() == 1;
  return declarators;
}

Declarator parse_parameter(Tokens parameter) {
  const std::size_t key = parameter[0] == "template" ? parameter.after_angles(1) : 0;
  const bool names_type = parameter[key].is_any("typename class") && !parameter[key + 2].is_any(":: <");
  const std::size_t type_end = names_type ? key + 1 : after_type(parameter);
  Declarator declarator{.type = parameter.slice(0, type_end), .parameter = true};
  if (type_end == 0 || read_declarator(parameter, type_end, declarator) < parameter.size()) declarator.name = nullptr;
  return declarator;
}

std::vector<Declarator> parse_enumerators(Tokens list) {
  std::vector<Declarator> enumerators;
  for (const Tokens piece : list.split_at_commas()) {
    if (!piece[0].is_name()) continue;
    enumerators.push_back({&piece[0], {}, piece.slice(0, 1), piece.slice(piece.find("=") + 1), false, true});
  }
  return enumerators;
}

std::vector<Declarator> find_locals(Tokens tokens) {
  LocalFinder finder;
  finder.search(tokens, 0);
  return std::move(finder.found);
}

}  // namespace lt::cxx
