#include "tuner/source/syntax/program.hpp"

#include <algorithm>
#include <utility>

namespace lt::cxx {
namespace {

// The value of a condition that is the same in every compile of device code.
std::optional<bool> fixed_value(Tokens line) {
  const std::string_view directive = directive_of(line);
  if (directive == "else") return true;
  std::vector<std::string_view> words;
  for (const Token& token : line.slice(2)) {
    if (!token.is_any("( ) defined")) words.push_back(token.text);
  }
  const bool negated = words.size() == 2 && words.front() == "!";
  if (words.size() != 1 && !negated) return std::nullopt;
  const bool expected = negated == (directive == "ifndef");
  if (among(words.back(), "1 true __CUDACC__ __CUDA_ARCH__ __cplusplus")) return expected;
  if (among(words.back(), "0 false _WIN32 _WIN64 _MSC_VER __APPLE__ __HIPCC__ __OPENCL_VERSION__")) return !expected;
  return std::nullopt;
}

bool has_include_guard(std::span<const Tokens> lines) {
  if (lines.size() < 3 || !directive_of(lines[0]).starts_with("if") || directive_of(lines[1]) != "define") return false;
  const std::string_view name = lines[1][2].text;
  const std::string condition = spell(lines[0].slice(1));
  const bool absent = condition.starts_with("ifndef") || (lines[0][2] == "!" && lines[0].size() <= 7);
  const bool named_as_guard = name.find("_H") != std::string_view::npos || name.ends_with("_CUH");
  if (!absent || condition.find(name) == std::string::npos) return false;
  if (lines[1].size() > 3 && (lines[1][3] != "1" || !named_as_guard || lines.size() == 3)) return false;

  int depth = 0;
  const auto closer = std::ranges::find_if(lines, [&](Tokens line) {
    const std::string_view directive = directive_of(line);
    if (directive.starts_with("if")) ++depth;
    return directive == "endif" ? --depth == 0 : depth == 1 && directive.starts_with("el");
  });
  return closer == lines.end() - 1;
}

// Branches that each open a function open only one between them, so the brackets that a later one leaves unpaired
// must not count.
void mute_unpaired_brackets(std::span<Token> tokens) {
  std::vector<Token*> open;
  for (Token& token : tokens) {
    if (token.is_any("( [ {")) open.push_back(&token);
    if (!token.is_any(") ] }")) continue;
    if (open.empty()) {
      token.kind = Token::Kind::none;
    } else {
      open.pop_back();
    }
  }
  for (Token* token : open) token->kind = Token::Kind::none;
}

class Splicer {
 public:
  Splicer(const Source& source, Program& program) : program_(program), files_(source.files.size()) {
    for (std::uint32_t i = 0; i < files_.size(); ++i) {
      files_[i].tokens = lex(source.files[i].text, i);
      files_[i].lines = split_lines(files_[i].tokens);
      for (const Tokens line : files_[i].lines) {
        if (const auto included = included_by(line)) files_[*included].named = true;
      }
    }
  }

  void splice(std::size_t index, int depth) {
    File& file = files_[index];
    // Only a fragment, such as a list for an X macro, means something new each time.
    const int most_copies = std::ranges::any_of(file.lines, [](Tokens line) { return line[0] == "#"; }) ? 1 : 8;
    if (depth > deepest || file.copies++ >= most_copies) return;
    std::span<const Tokens> lines = file.lines;
    if (has_include_guard(lines)) lines = lines.subspan(2, lines.size() - 3);
    for (const Tokens line : lines) {
      const std::string_view directive = directive_of(line);
      if (among(directive, "if ifdef ifndef elif else endif")) {
        follow_conditional(line);
      } else if (is_live()) {
        add(line);
        if (directive == "include") include(line, depth + 1);
      }
    }
  }

 private:
  static constexpr int deepest = 200;

  struct File {
    std::vector<Token> tokens;
    std::vector<Tokens> lines;
    bool named = false;
    int copies = 0;
  };

  // An #if whose #endif is still to come.
  struct Chain {
    std::size_t branch = 0;
    bool reached = false;
    bool live = false;
    bool settled = false;  // an earlier branch is always taken
    int live_branches = 0;
    std::size_t position = 0;
  };

  bool is_live() const { return chains_.empty() || chains_.back().live; }
  std::size_t branch() const { return chains_.empty() ? 0 : chains_.back().branch; }

  std::optional<std::size_t> included_by(Tokens line) const {
    const auto header = directive_of(line) == "include" ? header_name_at(line.slice(2)) : std::nullopt;
    return header ? program_.file_named(*header) : std::nullopt;
  }

  void add(Tokens line) {
    std::vector<Token>& tokens =
        line[0] == "#" ? program_.directives.emplace_back(Directive{.position = program_.code.size()}).line
                       : program_.code;
    for (const Token& token : line) tokens.emplace_back(token).branch = static_cast<std::uint32_t>(branch());
    if (line[0] == "#") pair_brackets(tokens);
  }

  void include(Tokens line, int depth) {
    if (const auto included = included_by(line)) splice(*included, depth);
    if (header_name_at(line.slice(2))) return;
    for (std::size_t i = 1; i < files_.size(); ++i) {
      if (!files_[i].named && files_[i].copies == 0) splice(i, depth);
    }
  }

  void follow_conditional(Tokens line) {
    const std::string_view directive = directive_of(line);
    if (directive.starts_with("if")) {
      chains_.push_back({.branch = branch(), .reached = is_live() && chains_.size() < deepest});
    }
    if (chains_.empty()) return;
    Chain& chain = chains_.back();
    if (chain.live && ++chain.live_branches > 1) {
      mute_unpaired_brackets(std::span(program_.code).subspan(chain.position));
    }
    if (chain.reached && directive == "endif") add(line);
    if (directive == "endif") {
      chains_.pop_back();
    } else if (chain.reached) {
      open_branch(chain, line);
    }
  }

  void open_branch(Chain& chain, Tokens line) {
    std::vector<Branch>& branches = program_.branches;
    const bool first = directive_of(line).starts_with("if");
    branches.push_back(first ? Branch{.parent = chain.branch, .first = branches.size()} : branches[chain.branch]);
    branches.back().previous = std::exchange(chain.branch, branches.size() - 1);
    add(line);
    branches.back().condition = program_.directives.back().operands();

    const std::optional<bool> value = fixed_value(line);
    chain.live = !chain.settled && value.value_or(true);
    chain.settled = chain.settled || value.value_or(false);
    chain.position = program_.code.size();
  }

  Program& program_;
  std::vector<File> files_;
  std::vector<Chain> chains_;
};

}  // namespace

std::optional<HeaderName> header_name_at(Tokens tokens) {
  const std::string_view first = tokens[0].text;
  if (first.size() > 2 && first.starts_with('"') && first.ends_with('"')) {
    return HeaderName{std::string(first.substr(1, first.size() - 2)), true, tokens.slice(0, 1)};
  }
  const std::size_t closer = first == "<" ? tokens.find(">") : tokens.size();
  if (closer == tokens.size()) return std::nullopt;
  return HeaderName{spell(tokens.slice(1, closer)), false, tokens.slice(0, closer + 1)};
}

std::string_view directive_of(Tokens line) { return line[0] == "#" ? line[1].text : ""; }

Define parse_define(Tokens operands) {
  if (operands[1] != "(" || operands[0].text.end() != operands[1].text.begin()) {
    return {.name = &operands[0], .body = operands.slice(1)};
  }
  const std::size_t closer = operands.find(")", 2);
  return {&operands[0], true, operands.slice(2, closer), operands.slice(closer + 1)};
}

Program::Program(const Source& source) {
  for (std::size_t i = 0; i < source.files.size(); ++i) files.emplace(source.files[i].name, i);
  Splicer(source, *this).splice(0, 0);
  pair_brackets(code);
  for (const Directive& directive : directives) {
    if (directive.name() != "define" || !directive.operands()[0].is_name()) continue;
    defines[directive.operands()[0].text].push_back(parse_define(directive.operands()));
  }
}

std::span<const Define> Program::defines_of(std::string_view name) const {
  const auto found = defines.find(name);
  return found != defines.end() ? found->second : std::span<const Define>();
}

std::optional<std::size_t> Program::file_named(const HeaderName& header) const {
  const auto found = files.find(header.name);
  return header.quoted && found != files.end() ? std::optional(found->second) : std::nullopt;
}

bool Program::is_within(const Token& token, std::size_t branch) const {
  std::size_t around = token.branch;
  while (around != branch && around != 0) around = branches[around].parent;
  return around == branch;
}

bool Program::exclusive(const Token& a, const Token& b) const {
  for (std::size_t i = a.branch; i != 0; i = branches[i].parent) {
    for (std::size_t j = b.branch; j != 0; j = branches[j].parent) {
      if (i != j && branches[i].first == branches[j].first) return true;
    }
  }
  return false;
}

Location locate(const Source& source, const Token& token) {
  const SourceFile& file = source.files[token.file];
  const std::string_view text = file.text;
  const std::string_view before = text.substr(0, static_cast<std::size_t>(token.text.data() - text.data()));
  const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  const std::string name = token.file < source.paths.size() ? source.paths[token.file].string() : file.name;
  return {name, token.line, static_cast<int>(column)};
}

bool expands_to_any(const Program& program, Tokens tokens, std::string_view words) {
  return any_with_macros(program, tokens, [&](Tokens at, std::size_t i) { return at[i].is_any(words); });
}

}  // namespace lt::cxx
