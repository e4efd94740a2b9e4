#include <algorithm>
#include <sstream>

#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"

namespace lt::draft {
namespace {

std::string with_remark(std::string text, const std::string& remark) {
  constexpr std::size_t remark_column = 32;
  if (remark.empty()) return text + "\n";
  text.resize(std::max(text.size() + 2, remark_column), ' ');
  return text + comment(remark) + "\n";
}

std::string assignment(const Line& line) { return line.key + " = " + line.value; }

std::string path_text(const Path& path, const Path& folder) {
  return in_quotes(
      std::filesystem::proximate(std::filesystem::absolute(path), std::filesystem::absolute(folder / ".")).string());
}

// "16_777_216"
std::string grouped(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); digits.size() > 4 && end > 3;) digits.insert(end -= 3, "_");
  return digits;
}

std::vector<Line> variable_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft,
                                 const std::string& indent);

std::string field_text(const Variable& field, const SourceHints& hints, SpecDraft& draft, const std::string& indent) {
  const std::vector<Line> lines = variable_lines(field, hints, draft, indent);
  const bool is_guess = std::ranges::any_of(lines, [](const Line& line) { return line.remark.starts_with("a guess"); });
  return with_remark(indent + "{ " + join(lines, ", ", assignment) + " },",
                     lines.front().remark + (is_guess ? "; a guess" : ""));
}

std::vector<Line> variable_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft,
                                 const std::string& indent) {
  std::vector<Line> lines{{"name", in_quotes(variable.name), type_name(variable, hints)}};
  if (variable.fields.empty()) {
    const std::size_t gaps = draft.gaps.size();
    std::ranges::copy(guess_contents(variable, hints, draft), std::back_inserter(lines));
    if (draft.gaps.size() > gaps) lines.front().remark += "; see the TODO at the top";
    return lines;
  }
  std::string fields;
  for (const Variable& field : variable.fields) fields += field_text(field, hints, draft, indent + "  ");
  lines.push_back({"fields", "[\n" + fields + indent + "]"});
  return lines;
}

std::string variable_tables(const SourceHints& hints, SpecDraft& draft) {
  std::string text;
  for (const Variable& argument : draft.arguments) {
    std::vector<Line> lines = variable_lines(argument, hints, draft, "");
    if (const auto given = draft.site_lines.find(argument.name); given != draft.site_lines.end())
      std::ranges::replace(lines, given->second.key, given->second, &Line::key);
    text += table("[[arguments]]", "", lines);
  }
  for (const Variable& constant : draft.constants) {
    if (hints.is_initialised(constant.name)) {
      text += fmt::format(
          "\n# This keeps the values that the source gives it, unless you list it.\n# [[constants]]\n# name = {}\n",
          in_quotes(constant.name));
    } else {
      text += table("[[constants]]", "", variable_lines(constant, hints, draft, ""));
    }
  }
  for (const std::vector<Line>& buffer : draft.buffers) text += table("[[buffers]]", "", buffer);
  return text;
}

// Where the launch site gives every count, a size that was guessed beside them may be left with no use.
void drop_unread_sizes(const std::string& variables, SpecDraft& draft) {
  std::string rules = join(draft.launch, "\n", &Line::value) + "\n" + join(draft.block.extents, "\n");
  std::istringstream lines(variables);
  for (std::string line; std::getline(lines, line);) {
    const std::string code = line.substr(0, line.find('#'));
    if (!code.starts_with("name = ")) rules += "\n" + code.substr(code.find('=') + 1);
  }
  std::erase_if(draft.sizes, [&](const Size& size) { return with_name_replaced(rules, size.name, "") == rules; });
}

}  // namespace

std::string place_text(const Location& location) {
  return to_string(Location{Path(location.file).filename(), location.line});
}

// TOML allows no control character in a comment.
std::string comment(std::string_view text) {
  std::string lines = "# ";
  for (const char c : text) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    lines += c == '\n' ? "\n# " : std::string(1, is_control ? ' ' : c);
  }
  return lines;
}

std::string rule_text(const std::string& rule) {
  const std::optional<std::int64_t> value = integer_of(rule);
  return value ? std::to_string(*value) : in_quotes(rule);
}

std::string shape_text(const std::vector<std::string>& rules) { return "[" + join(rules, ", ", rule_text) + "]"; }

std::string table(const std::string& heading, const std::string& remark, const std::vector<Line>& lines) {
  if (lines.empty()) return "";
  return "\n" + with_remark(heading, remark) +
         join(lines, "", [](const Line& line) { return with_remark(assignment(line), line.remark); });
}

std::vector<Line> kernel_lines(const Source& source, const SpecDraft& draft, const DraftOptions& options) {
  const auto relative = [&](const Path& path) { return path_text(path, options.folder); };
  std::vector<Line> lines{{"source", relative(source.paths.front()), "paths are relative to this file"},
                          {"name", in_quotes(draft.kernel)}};
  if (!options.include.empty()) lines.push_back({"include", "[" + join(options.include, ", ", relative) + "]"});
  for (const Parameter& parameter : draft.parameters) {
    if (parameter.is_macro && parameter.name != parameter.source_name) {
      lines.push_back(
          {"defines." + parameter.source_name, in_quotes(parameter.name), "a parameter cannot have that name"});
    }
  }
  return lines;
}

std::string tuning_tables(const SpecDraft& draft) {
  std::vector<Line> sizes;
  std::vector<Line> parameters;
  std::vector<Line> defaults;
  sizes.reserve(draft.sizes.size());
  for (const Size& size : draft.sizes)
    sizes.push_back({size.name, grouped(size.value), size.is_guess() ? "a guess" : size.remark});
  if (!draft.block.extents.empty() && !draft.block.is_required)
    defaults.push_back({"block", shape_text(draft.block.extents), draft.block.remark});
  for (const Parameter& parameter : draft.parameters) {
    parameters.push_back({parameter.name, to_string(Value{parameter.values}), parameter.remark});
    defaults.push_back({parameter.name, to_string(parameter.default_value)});
  }
  defaults.insert(defaults.end(), draft.default_knobs.begin(), draft.default_knobs.end());
  const std::string hint =
      draft.block.extents.empty()
          ? "# Block shapes are tried automatically. To compare the winner with your own block, give it\n"
            "# under [default], as in block = [128] or block = [16, 16].\n"
          : "";
  return table("[sizes]", draft.sizes_remark, sizes) +
         table("[parameters]", "the values to try are guesses", parameters) + table("[launch]", "", draft.launch) +
         hint + table("[default]", "what you run today: the baseline, and the right output", defaults);
}

std::string spec_text(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints,
                      const DraftOptions& options, SpecDraft& draft) {
  const std::string variables = variable_tables(hints, draft);
  drop_unread_sizes(variables, draft);
  std::string text = comment(signature_text(kernel)) +
                     "\n# Look over each guess. A buffer holds seeded random values unless it says otherwise.\n";
  for (const std::string& gap : draft.gaps) text += comment("TODO: " + gap) + "\n";
  return text + table("[kernel]", "", kernel_lines(source, draft, options)) + tuning_tables(draft) + variables;
}

}  // namespace lt::draft
