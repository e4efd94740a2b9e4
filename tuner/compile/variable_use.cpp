#include "tuner/compile/variable_use.hpp"

#include <algorithm>
#include <set>
#include <vector>

namespace lt {
namespace {

using Words = std::vector<std::string_view>;

// A compiler writes one statement a line. Comments and predicates are left out.
std::vector<Words> statements_of(std::string_view ptx) {
  constexpr std::string_view separators = " \t,;+[](){}";
  std::vector<Words> statements;
  while (!ptx.empty()) {
    std::string_view line = ptx.substr(0, ptx.find('\n'));
    ptx.remove_prefix(std::min(line.size() + 1, ptx.size()));
    line = line.substr(0, line.find("//"));
    Words words;
    for (std::size_t start = line.find_first_not_of(separators); start != std::string_view::npos;) {
      const std::size_t end = line.find_first_of(separators, start);
      if (line[start] != '@') words.push_back(line.substr(start, end - start));
      start = line.find_first_not_of(separators, end);
    }
    if (!words.empty()) statements.push_back(std::move(words));
  }
  return statements;
}

bool has(const Words& words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

}  // namespace

Use use_in_ptx(std::string_view ptx, std::string_view kernel, std::string_view variable) {
  Use use = Use::none;
  std::set<std::string_view> addresses;  // the symbol, and the registers computed from it; none in another kernel
  for (const Words& words : statements_of(ptx)) {
    if (has(words, ".entry") || has(words, ".func")) {
      addresses.clear();
      if (has(words, ".func") || has(words, kernel)) addresses.insert(variable);
    }
    const auto is_address = [&](std::string_view word) { return addresses.contains(word); };
    if (words.size() < 2 || words.front().starts_with('.') || std::ranges::none_of(words, is_address)) continue;
    const std::string_view operation = words.front().substr(0, words.front().find('.'));
    if (has({"st", "atom", "red"}, operation)) return Use::written;
    if (!has({"ld", "ldu", "setp"}, operation)) addresses.insert(words[1]);
    use = Use::read;
  }
  return use;
}

bool is_initialised_in_ptx(std::string_view ptx, std::string_view variable) {
  return std::ranges::any_of(statements_of(ptx),
                             [&](const Words& words) { return has(words, variable) && has(words, "="); });
}

}  // namespace lt
