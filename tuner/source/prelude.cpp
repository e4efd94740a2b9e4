#include "tuner/source/prelude.hpp"

#include <algorithm>
#include <set>

#include "drivers/system/text.hpp"
#include "tuner/source/library.hpp"

namespace lt::cxx {
namespace {

// In order, so that equal sources give equal text.
using SortedNames = std::set<std::string_view>;

struct Vocabulary {
  SortedNames declared;  // but not as functions, which only overload the library's
  SortedNames functions;
  SortedNames global_aliases;
  SortedNames declared_in_std;
  SortedNames used;  // and not declared
  SortedNames used_from_std;
  SortedNames used_from_elsewhere;  // as in cuda::std::pow
  bool opens_std = false;
  std::set<std::string> headers;  // included, and not the user's
};

void note_declarations(const Unit& unit, Vocabulary& words) {
  words.opens_std = words.opens_std || unit.scope == "std::";
  if (unit.extends) return;
  for (const std::string_view name : unit.names()) {
    (unit.kind == Unit::Kind::function ? words.functions : words.declared).insert(name);
    if (unit.parent) continue;
    if (unit.scope == "std::") words.declared_in_std.insert(name);
    if (unit.scope.empty() && unit.kind == Unit::Kind::alias) words.global_aliases.insert(name);
  }
}

void note_uses(const DeviceCode& code, Tokens tokens, Vocabulary& words) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view name = tokens[i].text;
    if (!tokens[i].is_name() || is_member_access(tokens, i) || code.outline.local_names.contains(&tokens[i])) continue;
    words.opens_std = words.opens_std || (name == "std" && tokens[i - 1] == "namespace");
    if (is_in_std(tokens, i)) {
      words.used_from_std.insert(name);
    } else if (tokens[i - 1] == "::" && (tokens[i - 2].is_name() || tokens[i - 2] == ">")) {
      words.used_from_elsewhere.insert(name);
    } else if (!words.declared.contains(name)) {
      const bool is_users = words.functions.contains(name) || !code.program.defines_of(name).empty();
      if (!is_users || promoted_arguments(name) > 0) words.used.insert(name);
    }
  }
}

Vocabulary vocabulary_of(const DeviceCode& code, std::span<const Macro> macros, Tokens other_tokens) {
  Vocabulary words;
  for (const Macro& macro : macros) words.declared.insert(macro.name);
  for (const Unit& unit : code.outline.units) note_declarations(unit, words);
  note_uses(code, code.program.code, words);
  note_uses(code, other_tokens, words);
  for (const Directive& directive : code.program.directives) {
    if (directive.name() == "define") {
      const Define define = parse_define(directive.operands());
      std::vector<Token> body(define.body.begin(), define.body.end());
      std::erase_if(body, [&](const Token& token) { return define.has_parameter(token); });
      // A spec's macro may name one of the source's.
      if (code.depends_on(directive) || other_tokens.has(define.name->text)) note_uses(code, body, words);
    } else if (code.depends_on(directive)) {
      note_uses(code, directive.operands(), words);
    }
    const auto header = directive.name() == "include" ? header_name_at(directive.operands()) : std::nullopt;
    if (header && !code.program.file_named(*header)) words.headers.insert(header->name);
  }
  // Those of <complex> are found through their arguments, and `norm` is also one of CUDA's functions.
  const auto may_be_std = [](std::string_view name) { return !among(name, "real imag conj norm arg get"); };
  if (words.opens_std) {
    std::ranges::copy_if(words.used, std::inserter(words.used_from_std, words.used_from_std.end()), may_be_std);
  }
  std::erase_if(words.used_from_std, [&](std::string_view name) { return words.declared_in_std.contains(name); });
  return words;
}

// A source that was written for NVRTC may declare its own uint64_t or FLT_MAX.
std::string basics_for(const Vocabulary& words, bool beside_libcudacxx) {
  const bool toolkit_integers =
      beside_libcudacxx || std::ranges::any_of(words.headers, [](const std::string& header) {
        return starts_with_any(header, "cuda/ cub/ cooperative_groups curand cuda_pipeline cuda_awbarrier cuda_stdint");
      });
  std::string before = toolkit_integers ? "#define LAUNCHTUNE_TOOLKIT_INTEGERS\n" : "";
  std::string after;
  for (const std::string_view name : words.global_aliases) {
    if (!is_basic(name) || among(name, "size_t ptrdiff_t clock_t")) continue;
    before += fmt::format("#define {0} __launchtune_{0}\n", name);
    after += fmt::format("#undef {}\n", name);
  }
  return before + "#include <launchtune/basics>\n" + after;
}

std::string math_for(const Vocabulary& words) {
  SortedNames names = words.used;
  names.insert(words.used_from_std.begin(), words.used_from_std.end());
  std::string text;
  for (const std::string_view name : names) {
    if (const std::size_t count = promoted_arguments(name); count > 0) {
      text += fmt::format("LAUNCHTUNE_PROMOTE_{}({})\n", count, name);
    }
  }
  if (names.contains("pow")) text += "#include <launchtune/pow>\n";
  return text.empty() ? text : "#include <launchtune/promotions>\n" + text;
}

std::string std_for(const Vocabulary& words) {
  SortedNames headers;
  std::string declarations;
  for (const std::string_view name : words.used_from_std) {
    const std::optional<StdPart> part = std_part(name);
    if (!part) continue;
    if (!part->header.empty()) headers.insert(part->header);
    if (part->kind == StdPart::Kind::function) declarations += fmt::format("using ::{};\n", name);
    if (part->kind == StdPart::Kind::libcudacxx) declarations += fmt::format("using ::cuda::std::{};\n", name);
  }
  // std::abs and std::exp take complex numbers too.
  for (const std::string_view name : split_words("abs exp log sqrt sin cos")) {
    if (!headers.contains("cuda/std/complex") || !words.used_from_std.contains(name)) continue;
    declarations += fmt::format("LAUNCHTUNE_FOR_COMPLEX({})\n", name);
  }
  if (headers.contains("cuda/std/complex")) headers.insert("launchtune/complex");
  const auto include = [](std::string_view header) { return fmt::format("#include <{}>\n", header); };
  return join(headers, "", include) + "namespace std {\n" + declarations + "}\n";
}

std::string types_for(const Vocabulary& words) {
  SortedNames headers;
  for (const std::string_view name : words.used) {
    const std::optional<std::string_view> header = header_of_type(name);
    if (header && !words.headers.contains(std::string(*header))) headers.insert(*header);
  }
  return join(headers, "", [](std::string_view header) { return fmt::format("#include <{}>\n", header); });
}

std::vector<Macro> macros_for(const Vocabulary& words) {
  std::vector<Macro> macros;
  // Without these, the user's code would take another branch than it does under nvcc.
  for (const Macro& macro : {Macro{"__NVCC__", "1"}, {"__GNUC__", "12"}, {"__linux__", "1"}, {"__unix__", "1"}}) {
    if (words.used.contains(macro.name)) macros.push_back(macro);
  }
  if ((words.used.contains("pow") || words.used_from_std.contains("pow")) &&
      !words.used_from_elsewhere.contains("pow")) {
    macros.push_back({"pow", "__launchtune_pow"});
  }
  return macros;
}

}  // namespace

Prelude prelude_for(const DeviceCode& code, std::span<const Macro> macros, const std::string& epilogue) {
  const std::string other_text = join(macros, "\n", &Macro::text) + "\n" + epilogue;
  const Vocabulary words = vocabulary_of(code, macros, lex(other_text));
  const std::string standard = std_for(words);
  std::string text =
      basics_for(words, standard.find("<cuda/") != std::string::npos) + math_for(words) + standard + types_for(words);
  for (const std::string_view name : words.declared) {
    if (is_basic(name)) text += fmt::format("#undef {}\n", name);
  }
  return {text, macros_for(words)};
}

}  // namespace lt::cxx
