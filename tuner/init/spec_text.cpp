#include <algorithm>

#include "tuner/compile/spelling.hpp"
#include "tuner/model/text.hpp"
#include "tuner/run/draft/sketch.hpp"

namespace lt {
namespace draft {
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

std::vector<Line> variable_lines(const Variable& variable, const Clues& clues, Sketch& sketch,
                                 const std::string& indent);

std::string field_text(const Variable& field, const Clues& clues, Sketch& sketch, const std::string& indent) {
  const std::vector<Line> lines = variable_lines(field, clues, sketch, indent);
  const bool is_guess = std::ranges::any_of(lines, [](const Line& line) { return line.remark.starts_with("a guess"); });
  return with_remark(indent + "{ " + join(lines, ", ", assignment) + " },",
                     lines.front().remark + (is_guess ? "; a guess" : ""));
}

std::vector<Line> variable_lines(const Variable& variable, const Clues& clues, Sketch& sketch,
                                 const std::string& indent) {
  std::vector<Line> lines{
      {"name", in_quotes(variable.name), is_texture(variable, clues) ? "cudaTextureObject_t" : variable.type.name}};
  if (variable.fields.empty()) {
    const std::size_t gaps = sketch.gaps.size();
    std::ranges::copy(guess_contents(variable, clues, sketch), std::back_inserter(lines));
    if (sketch.gaps.size() > gaps) lines.front().remark += "; see the TODO at the top";
    return lines;
  }
  std::string fields;
  for (const Variable& field : variable.fields) fields += field_text(field, clues, sketch, indent + "  ");
  lines.push_back({"fields", "[\n" + fields + indent + "]"});
  return lines;
}

std::string variable_tables(const Clues& clues, Sketch& sketch) {
  std::string text;
  for (const Variable& argument : sketch.arguments)
    text += table("[[arguments]]", "", variable_lines(argument, clues, sketch, ""));
  for (const Variable& constant : sketch.constants) {
    if (clues.is_initialised(constant.name)) {
      text += fmt::format(
          "\n# This keeps the values that the source gives it, unless you list it.\n# [[constants]]\n# name = {}\n",
          in_quotes(constant.name));
    } else {
      text += table("[[constants]]", "", variable_lines(constant, clues, sketch, ""));
    }
  }
  return text;
}

}  // namespace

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

std::vector<Line> kernel_lines(const Source& source, const Sketch& sketch, const DraftOptions& options) {
  const auto relative = [&](const Path& path) { return path_text(path, options.folder); };
  std::vector<Line> lines{{"source", relative(source.paths.front()), "paths are relative to this file"},
                          {"name", in_quotes(sketch.kernel)}};
  if (!options.include.empty()) lines.push_back({"include", "[" + join(options.include, ", ", relative) + "]"});
  for (const Parameter& parameter : sketch.parameters) {
    if (parameter.is_macro && parameter.name != parameter.source_name) {
      lines.push_back(
          {"defines." + parameter.source_name, in_quotes(parameter.name), "a parameter cannot have that name"});
    }
  }
  return lines;
}

std::string tuning_tables(const Sketch& sketch) {
  std::vector<Line> sizes;
  std::vector<Line> parameters;
  std::vector<Line> defaults;
  sizes.reserve(sketch.sizes.size());
  for (const Size& size : sketch.sizes) sizes.push_back({size.name, grouped(size.value), "a guess"});
  if (!sketch.block.extents.empty() && !sketch.block.is_required)
    defaults.push_back({"block", shape_text(sketch.block.extents), sketch.block.remark});
  for (const Parameter& parameter : sketch.parameters) {
    parameters.push_back({parameter.name, to_string(Value{parameter.values}), parameter.remark});
    defaults.push_back({parameter.name, to_string(parameter.today)});
  }
  defaults.insert(defaults.end(), sketch.knobs_today.begin(), sketch.knobs_today.end());
  const std::string hint = sketch.block.extents.empty() ? "# Block shapes are tried automatically. To be compared with "
                                                          "yours, give it as block = [128] under [default].\n"
                                                        : "";
  return table("[sizes]", "put your own here; a list gets a winner for each", sizes) +
         table("[parameters]", "the values to try are guesses", parameters) + table("[launch]", "", sketch.launch) +
         hint + table("[default]", "what you run today: the baseline, and the right output", defaults);
}

}  // namespace draft

Draft draft_spec(const Source& source, const KernelDeclaration& kernel, const DraftOptions& options,
                 const CompilePool::Compile& compile) {
  using namespace draft;
  const Clues clues(source, kernel);
  Sketch sketch;
  guess_parameters(source, kernel, clues, sketch);
  for (const std::string& name : find_constant_variables(source)) {
    if (clues.uses(last_part(name))) sketch.constants.push_back({.name = name});
  }
  find_types(source, kernel, clues, options, compile, sketch);
  guess_sizes(kernel, clues, sketch);
  guess_launch(kernel, clues, sketch);

  const std::string variables = variable_tables(clues, sketch);
  std::string text = comment(signature_text(kernel)) +
                     "\n# Look over each guess. A buffer holds seeded random values unless it says otherwise.\n";
  for (const std::string& gap : sketch.gaps) text += comment("TODO: " + gap) + "\n";
  text += table("[kernel]", "", kernel_lines(source, sketch, options)) + tuning_tables(sketch) + variables;
  return {text, sketch.gaps};
}

}  // namespace lt
