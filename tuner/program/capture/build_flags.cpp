#include "tuner/program/capture/build_flags.hpp"

#include <wordexp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "tuner/formats/document.hpp"

namespace lt::plugin {
namespace {

struct NvccFlag {
  std::string_view short_name;
  std::string_view long_name;
  bool has_value;
  std::string_view spelling;  // in a spec, before the value
};

constexpr std::string_view include_spelling = "-I";
constexpr std::string_view options_file_spelling = "--options-file";
constexpr auto nvcc_flags = std::to_array<NvccFlag>({
    {"-D", "--define-macro", true, "-D"},
    {"-U", "--undefine-macro", true, "-U"},
    {"-I", "--include-path", true, include_spelling},
    {"-isystem", "--system-include", true, include_spelling},
    {"-optf", "--options-file", true, options_file_spelling},
    {"-std", "--std", true, "--std="},
    {"-ftz", "--ftz", true, "--ftz="},
    {"-prec-div", "--prec-div", true, "--prec-div="},
    {"-prec-sqrt", "--prec-sqrt", true, "--prec-sqrt="},
    {"-fmad", "--fmad", true, "--fmad="},
    {"-Xptxas", "--ptxas-options", true, "-Xptxas="},
    {"-use_fast_math", "--use_fast_math", false, "--use_fast_math"},
    {"-restrict", "--restrict", false, "--restrict"},
    {"-extra-device-vectorization", "--extra-device-vectorization", false, "--extra-device-vectorization"},
    {"-G", "--device-debug", false, "--device-debug"},
});

std::vector<std::string> shell_words(std::string command, const Location& location) {
  std::ranges::replace_if(command, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  wordexp_t expanded{};
  if (wordexp(command.c_str(), &expanded, WRDE_NOCMD) != 0)  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
    refuse(location, "this is not one plain command line: {}", command);
  const std::unique_ptr<wordexp_t, decltype(&wordfree)> owner(&expanded, wordfree);
  return {expanded.we_wordv, expanded.we_wordv + expanded.we_wordc};
}

// What follows the flag's name in `word`, if it is that flag. Empty where the value is the next word.
std::optional<std::string> value_in(const std::string& word, const NvccFlag& flag) {
  for (const std::string_view name : {flag.short_name, flag.long_name}) {
    if (word == name) return "";
    if (!flag.has_value || !word.starts_with(name)) continue;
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

void add_words(const std::vector<std::string>& words, const Path& folder, bool reads_files, BuildFlags& flags) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    const auto* flag = std::ranges::find_if(
        nvcc_flags, [&](const NvccFlag& each) { return value_in(words[index], each).has_value(); });
    if (flag == nvcc_flags.end()) continue;
    std::string value = *value_in(words[index], *flag);
    if (flag->has_value && value.empty() && index + 1 < words.size()) value = words[++index];
    if (flag->spelling == include_spelling) {
      if (!is_system_folder(folder / value)) flags.include.push_back((folder / value).lexically_normal());
    } else if (flag->spelling == options_file_spelling) {
      const Path file = folder / value;
      if (reads_files) add_words(shell_words(read_file(file), {file}), folder, /*reads_files=*/false, flags);
    } else if (flag->short_name != "-Xptxas" || (value != "-v" && value != "--verbose")) {
      flags.options.push_back(std::string(flag->spelling) + value);
    }
  }
}

std::optional<BuildFlags> flags_for(const Path& source, const Path& file) {
  const std::string bytes = read_file(file);
  const std::optional<Document> commands = parse_json(read_text(bytes, file), {file});
  if (!commands) refuse({file}, "this is not JSON");
  for (const Document& entry : commands->items()) {
    const Path folder = file.parent_path() / entry.at("directory").text();
    if (std::error_code ignored; !equivalent(folder / entry.at("file").text(), source, ignored)) continue;
    BuildFlags flags{.file = file};
    const Document* words = entry.find("arguments");
    add_words(words != nullptr ? words->texts() : shell_words(entry.at("command").text(), {file}), folder,
              /*reads_files=*/true, flags);
    return flags;
  }
  return std::nullopt;
}

}  // namespace

void add_build_flags(const std::string& command, const Path& folder, const Location& location, BuildFlags& flags) {
  add_words(shell_words(command, location), folder, /*reads_files=*/true, flags);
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
        if (std::optional<BuildFlags> flags = flags_for(source, file)) return *std::move(flags);
      }
    }
  }
  return {};
}

}  // namespace lt::plugin
