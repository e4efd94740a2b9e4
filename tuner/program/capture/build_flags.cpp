#include "tuner/program/capture/build_flags.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "drivers/system/text.hpp"
#include "tuner/formats/json_file.hpp"

namespace lt::plugin {
namespace {

enum class Takes : std::uint8_t { nothing, value, list };

struct NvccFlag {
  std::string_view short_name;
  std::string_view long_name;
  Takes takes;
  std::string_view spelling;  // in a spec, before the value
};

constexpr std::string_view include_spelling = "-I";
constexpr std::string_view ptxas_spelling = "-Xptxas=";
constexpr std::string_view standard_spelling = "--std=";
constexpr std::string_view options_file_spelling = "--options-file";
constexpr auto nvcc_flags = std::to_array<NvccFlag>({
    {"-D", "--define-macro", Takes::list, "-D"},
    {"-U", "--undefine-macro", Takes::list, "-U"},
    {"-I", "--include-path", Takes::list, include_spelling},
    {"-isystem", "--system-include", Takes::list, include_spelling},
    {"-optf", "--options-file", Takes::list, options_file_spelling},
    {"-std", "--std", Takes::value, standard_spelling},
    {"-ftz", "--ftz", Takes::value, "--ftz="},
    {"-prec-div", "--prec-div", Takes::value, "--prec-div="},
    {"-prec-sqrt", "--prec-sqrt", Takes::value, "--prec-sqrt="},
    {"-fmad", "--fmad", Takes::value, "--fmad="},
    {"-Xptxas", "--ptxas-options", Takes::list, ptxas_spelling},
    {"-use_fast_math", "--use_fast_math", Takes::nothing, "--use_fast_math"},
    {"-restrict", "--restrict", Takes::nothing, "--restrict"},
    {"-extra-device-vectorization", "--extra-device-vectorization", Takes::nothing, "--extra-device-vectorization"},
    {"-G", "--device-debug", Takes::nothing, "--device-debug"},
});

// Quotes and backslashes work as in a shell, but nothing is expanded.
std::vector<std::string> shell_words(const std::string& command, const Location& location) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    const bool escapes = c == '\\' && quote != '\'' && at + 1 < command.size() &&
                         (quote == 0 || std::string_view("\"\\$`").find(command[at + 1]) != std::string_view::npos);
    const bool continues_line = escapes && command[at + 1] == '\n';
    if (quote == 0 && (continues_line || std::isspace(static_cast<unsigned char>(c)) != 0)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += escapes ? command[++at] : c;
    }
  }
  if (quote != 0) refuse(location, "a {} is never closed in: {}", quote, command);
  return words;
}

// nvcc splits a list at each comma that is neither between double quotes nor after a backslash.
std::vector<std::string> list_items(const std::string& list) {
  std::vector<std::string> items(1);
  bool is_quoted = false;
  for (const char c : list) {
    is_quoted ^= c == '"';
    if (c != ',' || is_quoted) {
      items.back() += c;
    } else if (items.back().ends_with('\\')) {
      items.back().back() = c;
    } else {
      items.emplace_back();
    }
  }
  std::erase(items, "");
  return items;
}

// What follows the flag's name in `word`, if it is that flag. Empty where the value is the next word.
std::optional<std::string> value_in(const std::string& word, const NvccFlag& flag) {
  for (const std::string_view name : {flag.short_name, flag.long_name}) {
    if (word == name) return "";
    if (flag.takes == Takes::nothing || !word.starts_with(name)) continue;
    if (word[name.size()] == '=') return word.substr(name.size() + 1);
    if (name.size() == 2) return word.substr(2);
  }
  return std::nullopt;
}

// The compilers bring their own copies of these headers.
bool is_system_folder(const Path& folder) {
  std::error_code ignored;
  return !is_directory(folder, ignored) || exists(folder / "cuda_runtime.h", ignored) ||
         exists(folder / "../cuda_runtime.h", ignored) || exists(folder / "stdio.h", ignored);
}

// NVRTC hands ptxas each of them as one word, so "-v -maxrregcount 40" must be taken apart.
void add_ptxas_options(const std::string& value, const Location& location, BuildFlags& flags) {
  for (const std::string& word : shell_words(value, location)) {
    if (word == "-v" || word == "--verbose") continue;
    const bool is_value =
        !word.starts_with('-') && !flags.options.empty() && flags.options.back().starts_with(ptxas_spelling);
    if (is_value) {
      flags.options.back() += "=" + word;
    } else {
      flags.options.push_back(std::string(ptxas_spelling) + word);
    }
  }
}

void add_value(const NvccFlag& flag, const std::string& value, const Path& folder, const Location& location,
               BuildFlags& flags) {
  if (flag.spelling == include_spelling) {
    if (!is_system_folder(folder / value)) flags.include.push_back((folder / value).lexically_normal());
  } else if (flag.spelling == ptxas_spelling) {
    add_ptxas_options(value, location, flags);
  } else if (flag.spelling == standard_spelling) {
    // Our own code needs a newer standard than C++03, and only a host compiler knows the GNU dialects.
    if (!value.ends_with("03")) flags.options.push_back(std::string(flag.spelling) + replace_all(value, "gnu", "c"));
  } else {
    flags.options.push_back(std::string(flag.spelling) + value);
  }
}

void add_words(const std::vector<std::string>& words, const Path& folder, const Location& location, bool reads_files,
               BuildFlags& flags) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    const auto* flag =
        std::ranges::find_if(nvcc_flags, [&](const NvccFlag& each) { return value_in(word, each).has_value(); });
    if (flag == nvcc_flags.end()) continue;
    std::string value = *value_in(word, *flag);
    if (flag->takes != Takes::nothing && value.empty()) {
      if (word.ends_with('=') || index + 1 == words.size()) refuse(location, "the flag '{}' lacks its value", word);
      value = words[++index];
    }
    for (const std::string& item : flag->takes == Takes::list ? list_items(value) : std::vector{value}) {
      if (flag->spelling != options_file_spelling) {
        add_value(*flag, item, folder, location, flags);
      } else if (const Path file = folder / item; reads_files) {
        add_words(shell_words(read_file(file), {file}), folder, {file}, /*reads_files=*/false, flags);
      }
    }
  }
}

std::optional<BuildFlags> flags_for(const Path& source, const Path& file) {
  std::optional<BuildFlags> flags;
  read_json_list(read_file(file), file, [&](const Document& entry) {
    if (flags) return;
    const Path folder = file.parent_path() / entry.at("directory").text();
    if (std::error_code ignored; !equivalent(folder / entry.at("file").text(), source, ignored)) return;
    const Document* words = entry.find("arguments");
    add_words(words != nullptr ? words->texts() : shell_words(entry.at("command").text(), entry.location()), folder,
              entry.location(), /*reads_files=*/true, flags.emplace(BuildFlags{.file = file}));
  });
  return flags;
}

}  // namespace

void add_build_flags(const std::string& command, const Path& folder, const Location& location, BuildFlags& flags) {
  add_words(shell_words(command, location), folder, location, /*reads_files=*/true, flags);
}

BuildFlags read_compile_commands(const Path& file, const Path& source) {
  std::optional<BuildFlags> flags = flags_for(source, file);
  if (!flags) refuse({file}, "this has no command for {}; give its flags with --options", source.string());
  return *std::move(flags);
}

BuildFlags find_build_flags(const Path& source, const Path& program) {
  for (const Path& start : {program, source}) {
    for (Path folder = std::filesystem::absolute(start).lexically_normal(); folder.has_relative_path();) {
      folder = folder.parent_path();
      for (const Path& file : {folder / "compile_commands.json", folder / "build/compile_commands.json"}) {
        if (std::error_code ignored; !is_regular_file(file, ignored)) continue;
        // Another project's file must not stop the capture, whatever is wrong with it.
        if (MappedFile(file).bytes().find(source.filename().string()) == std::string_view::npos) continue;
        if (std::optional<BuildFlags> flags = flags_for(source, file)) return *std::move(flags);
      }
    }
  }
  return {};
}

}  // namespace lt::plugin
