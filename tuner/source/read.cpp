#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/text.hpp"
#include "tuner/source/source.hpp"
#include "tuner/source/syntax/program.hpp"

namespace lt {
namespace {

using namespace cxx;

constexpr std::size_t most_bytes = std::size_t{32} << 20;
constexpr std::size_t most_files = 4096;

// Comments are where old encodings linger, and a compiler's log would repeat their bytes.
void blank_accents_in_comments(std::string& text) {
  char* gap = text.data();
  const auto blank_until = [&](const char* end) {
    for (; gap < end; ++gap) *gap = static_cast<unsigned char>(*gap) < 0x80 ? *gap : ' ';
  };
  for (const Token& token : lex(text)) {
    blank_until(token.text.data());
    gap += token.text.size();
  }
  blank_until(text.data() + text.size());
}

std::string clean_text(std::string_view bytes, const Path& path) {
  bytes = read_text(bytes, path);
  if (bytes.find('\0') != std::string_view::npos)
    refuse({path.string()},
           "this file holds a zero byte, so it is not CUDA C++ source; if it is UTF-16, save it as UTF-8");
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (!bytes.substr(i).starts_with("\r\n")) text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  if (!text.ends_with('\n')) text += '\n';
  blank_accents_in_comments(text);
  return text;
}

// The headers that `#include operands` may name when a macro in it has `value`: the value itself, or a part of a
// name that the operands turn into a string, as in STRING(kernels/VARIANT.cuh).
std::vector<HeaderName> possible_headers(Tokens operands, const std::string& value) {
  const std::vector<Token> tokens = lex(value);
  if (const auto header = header_name_at(tokens)) return {{header->name, header->quoted}};
  while (operands[1] == "(" && operands.back() == ")") operands = operands.slice(2, operands.size() - 1);
  std::vector<HeaderName> headers;
  constexpr std::size_t most_parts = 32;
  for (std::size_t i = 0; i < std::min(operands.size(), most_parts); ++i) {
    if (!operands[i].is_name()) continue;
    headers.push_back({spell(operands.slice(0, i)) + value + spell(operands.slice(i + 1)), true});
  }
  headers.push_back({spell(operands), true});
  return headers;
}

// How `launchtune header` begins a file.
constexpr std::string_view generated_banner = "// Written by `launchtune header`";

class Reader {
 public:
  Reader(std::span<const Path> folders, std::span<const std::string> macro_values) : macro_values_(macro_values) {
    std::vector<Path> system = toolkit_include_folders();
    system.emplace_back("/usr/include");
    std::ranges::copy_if(folders, std::back_inserter(folders_), [&](const Path& folder) {
      std::error_code ignored;
      return std::ranges::none_of(system, [&](const Path& other) { return equivalent(folder, other, ignored); });
    });
  }

  Source read(const Path& main_file, const std::optional<std::string>& text) {
    if (text) {
      add(main_file, main_file.filename(), clean_text(*text, main_file));
    } else {
      add_file(main_file, main_file.filename().string());
    }
    for (std::size_t i = 0; i < files_.size(); ++i) {
      scan(i);
      // The macro that an #include names may be defined in any file.
      if (i + 1 == files_.size()) follow_computed_includes();
    }
    Source source;
    for (std::uint32_t i = 0; i < files_.size(); ++i) {
      source.files.push_back({files_[i].name, edits_.applied_to(files_[i].text, i)});
      source.paths.push_back(files_[i].path);
    }
    return source;
  }

 private:
  struct File {
    Path path;
    std::string name;
    std::string text;
    std::vector<Token> tokens;
  };

  struct Found {
    Path path;
    std::string name;
  };

  std::optional<Found> find(const HeaderName& header, std::size_t includer) const {
    std::error_code ignored;
    const File& from = files_[includer];
    if (const Path path = from.path.parent_path() / header.name; header.quoted && is_regular_file(path, ignored)) {
      return Found{path, Path(from.name).parent_path() / header.name};
    }
    for (const Path& folder : folders_) {
      if (is_regular_file(folder / header.name, ignored)) return Found{folder / header.name, header.name};
    }
    return std::nullopt;
  }

  void add(const Path& path, const std::string& name, std::string text) {
    if (files_.size() == most_files) refuse({path.string()}, "a source may include at most {} files", most_files);
    names_.insert(name);
    File& file = files_.emplace_back(File{path, name, std::move(text)});
    file.tokens = lex(file.text, static_cast<std::uint32_t>(files_.size() - 1));
  }

  // Gives the file's name, which is the first spelling that reached it.
  std::string add_file(const Path& path, const Path& spelling) {
    const MappedFile file(path);
    const auto [known, is_new] = name_of_.try_emplace(canonical(path));
    if (!is_new) return known->second;
    bytes_ += file.bytes().size();
    if (bytes_ > most_bytes) {
      refuse({path.string()}, "a source and its headers may hold at most {}", bytes_text(most_bytes));
    }
    std::string wanted = (spelling.is_absolute() ? spelling.filename() : spelling.lexically_normal()).string();
    std::ranges::replace_if(wanted, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
    std::string& name = known->second = wanted;
    for (int copy = 2; names_.contains(name); ++copy) name = fmt::format("{} ({})", wanted, copy);
    // Through a link to a folder, "link/.." is not ".".
    std::error_code ignored;
    const Path tidy = equivalent(path, path.lexically_normal(), ignored) ? path.lexically_normal() : path;
    add(tidy, name, clean_text(file.bytes(), tidy));
    return name;
  }

  // A program includes the header that its own tuning gives. Were that read, each would make the other stale.
  static bool is_generated(const HeaderName& header, const std::optional<Found>& found) {
    return found ? MappedFile(found->path).bytes().starts_with(generated_banner)
                 : Path(header.name).stem().string().ends_with("tuned");
  }

  void scan(std::size_t index) {
    for (const Tokens line : split_lines(files_[index].tokens)) {
      const std::string_view directive = directive_of(line);
      if (directive == "define") bodies_.emplace(line[2].text, parse_define(line.slice(2)).body);
      if (among(directive, "if elif")) answer_has_include(line, index);
      if (directive != "include") continue;
      const std::optional<HeaderName> header = header_name_at(line.slice(2));
      if (!header) {
        computed_includes_.push_back(line.slice(2));
      } else if (const auto found = find(*header, index); is_generated(*header, found)) {
        edits_.blank(line);
      } else if (found) {
        edits_.replace(header->tokens, '"' + add_file(found->path, found->name) + '"');
      }
    }
  }

  void answer_has_include(Tokens line, std::size_t index) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (line[i] != "__has_include" || line[i + 1] != "(") continue;
      const std::optional<HeaderName> header = header_name_at(line.slice(i + 2));
      if (header && find(*header, index)) edits_.replace(line.slice(i, i + header->tokens.size() + 3), "1");
    }
  }

  std::vector<std::string> values_for(Tokens operands) const {
    std::vector<std::string> values(macro_values_.begin(), macro_values_.end());
    Names seen;
    for (std::vector<Tokens> pending{operands}; !pending.empty();) {
      const Tokens tokens = pending.back();
      pending.pop_back();
      values.push_back(spell(tokens));
      for (const Token& token : tokens) {
        if (!seen.insert(token.text).second) continue;
        for (auto [body, end] = bodies_.equal_range(token.text); body != end; ++body) pending.push_back(body->second);
      }
    }
    return values;
  }

  // Such a line cannot be rewritten, so each name that it may spell must be a file's name.
  void follow_computed_includes() {
    for (const Tokens operands : computed_includes_) {
      for (const std::string& value : values_for(operands)) {
        for (const HeaderName& header : possible_headers(operands, value)) {
          const std::optional<Found> found = find(header, operands[0].file);
          if (!found) continue;
          const std::string name = add_file(found->path, header.name);
          if (!names_.contains(header.name)) add_alias(found->path, header.name, name);
        }
      }
    }
  }

  void add_alias(const Path& path, const std::string& alias, const std::string& name) {
    add(path, alias, fmt::format("#include \"{}\"\n", name));
    files_.back().tokens.clear();
  }

  std::span<const std::string> macro_values_;
  std::vector<Path> folders_;
  std::deque<File> files_;
  std::map<Path, std::string> name_of_;
  std::set<std::string> names_;
  std::multimap<std::string_view, Tokens> bodies_;
  std::vector<Tokens> computed_includes_;
  Edits edits_;
  std::size_t bytes_ = 0;
};

}  // namespace

Source read_source(const Path& file, std::span<const Path> include_folders, std::span<const std::string> macro_values,
                   const std::optional<std::string>& text) {
  return Reader(include_folders, macro_values).read(file, text);
}

}  // namespace lt
