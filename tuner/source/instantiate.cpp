#include <algorithm>
#include <cctype>

#include "tuner/source/declarations.hpp"
#include "tuner/source/device_code.hpp"
#include "tuner/source/library.hpp"
#include "tuner/source/mentions.hpp"
#include "tuner/source/prelude.hpp"
#include "tuner/source/source.hpp"

namespace lt {
namespace {

using namespace cxx;

// nvcc does not expand macros in `#pragma unroll`, but both compilers expand a macro's arguments.
constexpr std::string_view unroll_macros =
    "#define LAUNCHTUNE_PRAGMA(...) _Pragma(#__VA_ARGS__)\n"
    "#define LAUNCHTUNE_UNROLL(...) LAUNCHTUNE_PRAGMA(unroll (__VA_ARGS__))\n";

std::string for_nvrtc(const std::string& lines) { return "#ifdef __CUDACC_RTC__\n" + lines + "#endif\n"; }

std::string line_marker(int line, const std::string& file) { return fmt::format("#line {} \"{}\"\n", line, file); }

// With no folder, and like no system header's name, so that it can mean only one file.
std::string flat_name(const Source& source, std::size_t index) {
  std::string name = Path(source.files[index].name).filename().string();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '_');
  return fmt::format("{}-{}", index, name);
}

// The text with the type that all the source's own definitions give it, if they agree.
std::string typed_like_all(const std::string& text, std::span<const Define> defines) {
  if (defines.empty()) return text;
  const std::string typed = typed_like(text, defines.front().body);
  const auto agrees = [&](const Define& define) { return typed_like(text, define.body) == typed; };
  return std::ranges::all_of(defines, agrees) ? typed : text;
}

bool is_switched_off(const Setting& setting, const Macro& macro) {
  return setting.is_switch && among(macro.text, "false 0");
}

// To Kernel Tuner, a factor of 0 means that the loop has no pragma, and so that the compiler chooses.
bool is_unrolled_by_zero(const Directive& directive, std::span<const Macro> macros) {
  const Tokens operands = directive.operands();
  const Tokens count =
      operands[1] == "(" && operands[3] == ")" && operands.size() == 4 ? operands.slice(2, 3) : operands.slice(1);
  return directive.name() == "pragma" && operands[0] == "unroll" && count.size() == 1 &&
         std::ranges::any_of(macros, [&](const Macro& macro) {
           return count[0] == macro.name && macro.text == "0" &&
                  macro.name.find("loop_unroll_factor") != std::string::npos;
         });
}

class Instance {
 public:
  explicit Instance(const Source& source) : source_(source), code_(source) {}

  std::vector<SourceFile> files(std::span<const Macro> macros, const std::string& epilogue) {
    for (const Directive& directive : code_.program.directives) {
      if (is_unrolled_by_zero(directive, macros)) edits_.blank(directive.line);
    }
    for (const Macro& macro : macros) set(macro);
    const Prelude prelude = prelude_for(code_, macros, epilogue);
    for (const auto& [name, text] : prelude.macros) {
      hide_ += for_nvrtc(fmt::format("#undef {}\n", name));
      show_ += for_nvrtc(fmt::format("#define {} {}\n", name, text));
    }
    files_.push_back(
        {source_.files.front().name,
         fmt::format("{}{}{}{}#include \"{}\"\n{}{}{}{}\n", configuration_, for_nvrtc(prelude.text), unroll_macros,
                     show_, flat_name(source_, 0), hide_, hide_at_end_, line_marker(1, "launchtune"), epilogue)});
    for (const Directive& directive : code_.program.directives) {
      if (directive.name() == "include") rewrite_include(directive);
      if (directive.name() == "pragma" && !is_unrolled_by_zero(directive, macros)) rewrite_unroll(directive);
    }
    for (std::uint32_t i = 0; i < source_.files.size(); ++i) {
      const auto& [name, text] = source_.files[i];
      files_.push_back({flat_name(source_, i), line_marker(1, name) + edits_.applied_to(text, i)});
      if (has_computed_include_ && i > 0) add_forwarder(i);
    }
    return std::move(files_);
  }

 private:
  void set(Macro macro) {
    std::ranges::replace_if(macro.text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    const Setting setting = setting_of(code_, macro.name);
    if (is_switched_off(setting, macro)) {
      switch_off(macro.name);
      return;
    }
    for (const Declarator& constant : setting.constants) replace_value(constant, macro.text);
    for (const Define& define : setting.defines) {
      edits_.replace(std::span(define.name, define.body.size() + 1),
                     macro.name + " " + typed_like(macro.text, define.body));
    }
    macro.text = typed_like_all(macro.text, code_.program.defines_of(macro.name));
    if (setting.defined_by_source) {
      hide_at_end_ += fmt::format("#undef {}\n", macro.name);
    } else if (configures_headers(macro.name)) {
      configuration_ += fmt::format("#define {} {}\n", macro.name, macro.text);
      // Both compilers have defined `assert` before the first line.
      if (macro.name == "NDEBUG") configuration_ += "#include <assert.h>\n";
    } else {
      if (setting.kind == Mention::Kind::macro || setting.kind == Mention::Kind::none) avoid_namesakes(macro.name);
      hide_ += fmt::format("#undef {}\n", macro.name);
      show_ += fmt::format("#undef {0}\n#define {0} {1}\n", macro.name, macro.text);
    }
  }

  void switch_off(const std::string& name) {
    for (const Directive& directive : code_.program.directives) {
      if (directive.name() == "define" && directive.operands()[0] == name) edits_.blank(directive.line);
    }
    (configures_headers(name) ? configuration_ : show_) += fmt::format("#undef {}\n", name);
  }

  void replace_value(const Declarator& constant, const std::string& text) {
    if (constant.type.has("typedef")) {
      edits_.replace(std::span(constant.type.begin(), constant.tokens.end()),
                     fmt::format("using {} = {}", constant.name->text, text));
      return;
    }
    // Braces make 0.5 for an int an error, where it would be measured as 0.
    const bool is_integer = constant.type.has("int unsigned long short") || is_basic(constant.type.back().text);
    const bool braced = is_integer && constant.value.begin()[-1] == "=";
    edits_.replace(constant.value, braced ? "{" + text + "}" : typed_like(text, constant.value));
  }

  // A macro called `x` would break `threadIdx.x`, and one called `size` the host's `v.size()`, so it goes by another
  // name.
  void avoid_namesakes(std::string& name) {
    const std::optional<std::vector<const Token*>> uses = uses_apart_from_namesakes(code_, name);
    if (!uses) return;
    name += "_parameter";
    for (const Token* use : *uses) edits_.replace(*use, name);
  }

  void rewrite_unroll(const Directive& directive) {
    const Tokens count = directive.operands().slice(1);
    if (directive.operands()[0] != "unroll" || std::ranges::none_of(count, &Token::is_name)) return;
    edits_.replace(Tokens(directive.line).slice(0, 3), "LAUNCHTUNE_UNROLL(");
    edits_.append(count.back(), ")");
  }

  void rewrite_include(const Directive& directive) {
    const std::optional<HeaderName> header = header_name_at(directive.operands());
    if (!header) {
      has_computed_include_ = true;
    } else if (const auto file = code_.program.file_named(*header)) {
      edits_.replace(header->tokens, '"' + flat_name(source_, *file) + '"');
    } else if (!hide_.empty()) {
      // NVRTC has no push_macro, and more lines here would shift the numbers of those below.
      const Token& hash = directive.line.front();
      const std::string name = fmt::format("include-{}.h", files_.size());
      const std::string marker = line_marker(hash.line, source_.files[hash.file].name);
      files_.push_back({name, fmt::format("{}{}#include {}\n{}", hide_, marker, spell(header->tokens), show_)});
      edits_.replace(header->tokens, '"' + name + '"');
    }
  }

  // `#include MACRO` asks for a file by the name that the user knows.
  void add_forwarder(std::size_t index) {
    const std::string& name = source_.files[index].name;
    if (std::ranges::count(stand_in_headers(), name, &SourceFile::name) > 0) return;
    files_.push_back({name, fmt::format("#include \"{}\"\n", flat_name(source_, index))});
  }

  const Source& source_;
  DeviceCode code_;
  Edits edits_;
  std::string configuration_;
  std::string show_;
  std::string hide_;
  std::string hide_at_end_;
  std::vector<SourceFile> files_;
  bool has_computed_include_ = false;
};

}  // namespace

std::vector<Macro> macros_to_define(const Source& source, std::vector<Macro> macros) {
  if (macros.empty()) return macros;
  const DeviceCode code(source);
  std::erase_if(macros, [&](const Macro& macro) { return is_switched_off(setting_of(code, macro.name), macro); });
  for (Macro& macro : macros) macro.text = typed_like_all(macro.text, code.program.defines_of(macro.name));
  return macros;
}

std::vector<SourceFile> instantiate(const Source& source, std::span<const Macro> macros, const std::string& epilogue) {
  return Instance(source).files(macros, epilogue);
}

}  // namespace lt
