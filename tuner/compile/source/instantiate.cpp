#include <algorithm>

#include "tuner/compile/source.hpp"
#include "tuner/compile/source/library.hpp"
#include "tuner/compile/source/mentions.hpp"
#include "tuner/model/text.hpp"

namespace lt {
namespace {

using namespace cxx;

// nvcc does not expand macros in `#pragma unroll`, but both compilers expand a macro's arguments.
constexpr std::string_view unroll_macros =
    "#define LAUNCHTUNE_PRAGMA(...) _Pragma(#__VA_ARGS__)\n"
    "#define LAUNCHTUNE_UNROLL(...) LAUNCHTUNE_PRAGMA(unroll (__VA_ARGS__))\n";

// nvcc defines these and NVRTC does not, so the user's code would take another branch.
constexpr std::string_view platform_macros = "__NVCC__ __GNUC__ __linux__ __unix__";

bool configures_headers(std::string_view name) {
  const bool reserved = name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
  return reserved || name == "NDEBUG" || starts_with_any(name, "CUB_ CCCL_ THRUST_ LIBCUDACXX_ CUDA_");
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return text;
}

// All files lie in one folder, under names that no system header has, so both compilers find the same ones.
std::string flat_name(const Source& source, std::size_t index) {
  std::string name = Path(source.files[index].name).filename().string();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '_');
  return fmt::format("{}-{}", index, name.substr(0, 64));
}

// A name that stays inside the folder that it is written to.
std::string confined(std::string name) {
  for (std::size_t at = name.find("../"); at != std::string::npos; at = name.find("../")) name.replace(at, 2, "__");
  return name.starts_with('/') ? "_" + name : name;
}

std::string line_marker(int line, const std::string& file) {
  return fmt::format("#line {} {}\n", line, in_quotes(file));
}

class Instance {
 public:
  explicit Instance(const Source& source) : source_(source), code_(source) {}

  void set(const Macro& macro) {
    const std::string text = header_or_text(on_one_line(macro.text));
    const Setting setting = setting_of(code_, macro.name);
    for (const Declarator& constant : setting.constants) replace_value(constant, text);
    for (const Define& define : code_.program.defines_of(macro.name)) {
      if (!define.takes_arguments) edits_.replace(std::span(define.name, define.body.end()), macro.name + " " + text);
    }
    if (setting.defined_by_source) {
      hide_own_ += fmt::format("#undef {}\n", macro.name);
      return;
    }
    const std::string line = fmt::format("#define {} {}\n", macro.name, text);
    if (configures_headers(macro.name)) {
      configuration_ += line + (macro.name == "NDEBUG" ? "#include <assert.h>\n" : "");
    } else {
      hide_ += fmt::format("#undef {}\n", macro.name);
      show_ += fmt::format("#undef {}\n{}", macro.name, line);
      rename_bystanders(macro.name);
    }
  }

  std::vector<SourceFile> files(const std::string& epilogue, const std::string& other_text) {
    const std::vector<Token> other_tokens = lex(other_text);
    Wants wants = wants_of(code_, other_tokens);
    for (const std::string_view name : split_words(platform_macros)) {
      if (!wants.undeclared.contains(name)) continue;
      hide_ += fmt::format("#ifdef __CUDACC_RTC__\n#undef {}\n#endif\n", name);
      show_ += fmt::format("#ifdef __CUDACC_RTC__\n#define {} 12\n#endif\n", name);
    }

    files_.push_back({Path(flat_name(source_, 0).substr(2)).replace_extension(".cu"),
                      fmt::format("{}#ifdef __CUDACC_RTC__\n{}#endif\n{}{}#include \"{}\"\n{}{}{}\n", configuration_,
                                  prelude_for(wants), unroll_macros, show_, flat_name(source_, 0), hide_ + hide_own_,
                                  line_marker(1, "launchtune"), epilogue)});
    for (const Directive& directive : code_.program.directives) rewrite(directive);
    for (std::uint32_t i = 0; i < source_.files.size(); ++i) {
      const auto& [name, text] = source_.files[i];
      files_.push_back({flat_name(source_, i), line_marker(1, name) + edits_.applied_to(text, i)});
      if (has_computed_include_ && i > 0) add_forwarder(i);
    }
    return std::move(files_);
  }

 private:
  std::string header_or_text(const std::string& text) const {
    const std::vector<Token> tokens = lex(text);
    const std::optional<HeaderName> header = header_name_at(tokens);
    const bool names_file = header && code_.program.files.contains(header->name);
    return names_file ? '"' + confined(header->name) + '"' : text;
  }

  void replace_value(const Declarator& constant, const std::string& text) {
    if (constant.type.has("typedef")) {
      edits_.replace(std::span(constant.type.begin(), constant.tokens.end()),
                     fmt::format("using {} = {}", constant.name->text, text));
      return;
    }
    // Braces make 0.5 for an int an error, where it would be measured as 0.
    const bool guard = constant.type.has("int unsigned long short size_t") && constant.value.begin()[-1] == "=";
    edits_.replace(constant.value, guard ? "{" + text + "}" : text);
  }

  // The host's code may have its own `int tile`, which the macro would break.
  void rename_bystanders(std::string_view name) {
    for (std::size_t u = 0; u < code_.roles.size(); ++u) {
      const Unit& unit = code_.outline.units[u];
      if (code_.roles[u] == Role::device) continue;
      const bool declares = code_.roles[u] == Role::spare && std::ranges::count(unit.names(), name) > 0;
      for (const Token& token : declares&& unit.parent ? code_.outline.units[*unit.parent].tokens : unit.tokens) {
        if (token == name && (declares || code_.outline.local_names.contains(&token))) {
          edits_.replace(token, fmt::format("{}_of_host", name));
        }
      }
    }
  }

  void rewrite(const Directive& directive) {
    const Tokens operands = directive.operands();
    if (directive.name() == "pragma" && operands[0] == "unroll" &&
        std::ranges::any_of(operands.slice(1), &Token::is_name)) {
      edits_.replace(directive.line, fmt::format("LAUNCHTUNE_UNROLL({})", spell(operands.slice(1))));
    }
    if (directive.name() == "define" && operands.size() > 1) {
      const std::string body = spell(operands.slice(1));
      if (const std::string text = header_or_text(body); text != body) edits_.replace(operands.slice(1), text);
    }
    if (directive.name() != "include") return;
    const std::optional<HeaderName> header = header_name_at(operands);
    if (!header) {
      has_computed_include_ = true;
    } else if (const auto file = code_.program.file_named(*header)) {
      edits_.replace(header->tokens, '"' + flat_name(source_, *file) + '"');
    } else if (!hide_.empty()) {
      // NVRTC has no push_macro, and more lines here would shift the numbers of those below.
      const Token& hash = directive.line.front();
      const std::string name = fmt::format("{}-include.h", source_.files.size() + files_.size());
      files_.push_back(
          {name, fmt::format("{}{}#include {}\n{}", hide_, line_marker(hash.line, source_.files[hash.file].name),
                             spell(header->tokens), show_)});
      edits_.replace(header->tokens, '"' + name + '"');
    }
  }

  // `#include MACRO` asks for a file by the name that the user knows.
  void add_forwarder(std::size_t index) {
    const std::string name = confined(source_.files[index].name);
    const auto is_taken = [&](const SourceFile& file) { return file.name == name; };
    if (std::ranges::any_of(stand_in_headers(), is_taken) || std::ranges::any_of(files_, is_taken)) return;
    const Path back = Path(".").lexically_relative(Path(name).parent_path()) / flat_name(source_, index);
    files_.push_back({name, fmt::format("#ifdef __CUDACC_RTC__\n#include \"{}\"\n#else\n#include \"{}\"\n#endif\n",
                                        flat_name(source_, index), back.string())});
  }

  const Source& source_;
  DeviceCode code_;
  Edits edits_;
  std::string configuration_;
  std::string hide_;
  std::string hide_own_;  // the macros that the source itself defines
  std::string show_;
  std::vector<SourceFile> files_;
  bool has_computed_include_ = false;
};

}  // namespace

std::vector<SourceFile> instantiate(const Source& source, std::span<const Macro> macros, const std::string& epilogue) {
  Instance instance(source);
  for (const Macro& macro : macros) instance.set(macro);
  return instance.files(epilogue, join(macros, "\n", &Macro::text) + "\n" + epilogue);
}

}  // namespace lt
