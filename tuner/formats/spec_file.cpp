#include "tuner/formats/spec_file.hpp"

#include <algorithm>
#include <cmath>

#include "drivers/system/text.hpp"
#include "tuner/expression/syntax.hpp"
#include "tuner/formats/common_fields.hpp"
#include "tuner/formats/interchange/t1.hpp"
#include "tuner/formats/spec_rules.hpp"
#include "tuner/model/space/rewrites.hpp"

namespace lt {
namespace {

constexpr int spec_format = 1;
constexpr std::size_t max_spec_bytes = 1 << 20;
constexpr std::size_t max_keys = 1'000;
constexpr std::size_t max_compound_items = 10'000;

// Names and shapes are compared each with each, so their number is bounded before any is read.
void check_lengths(const Document& part) {
  if (part.kind() == Document::Kind::value) return;
  const bool is_table = part.kind() == Document::Kind::table;
  const auto inner = is_table ? part.entries() : part.items();
  if (is_table) require_at_most(part, inner.size(), max_keys, "key");
  if (std::ranges::any_of(inner, [](const Document& item) { return item.kind() != Document::Kind::value; }))
    require_at_most(part, inner.size(), max_compound_items, "item");
  std::ranges::for_each(inner, check_lengths);
}

Path beside(const Path& spec, const std::string& path) { return spec.parent_path() / path; }

std::vector<Rule> read_rules(const Document& table, Expression (*read)(const Document&)) {
  std::vector<Rule> rules;
  for (const Document& entry : table.entries()) rules.push_back({read_identifier(entry), read(entry)});
  return rules;
}

void read_kernel_name(const Document& part, KernelRules& kernel) {
  if (part.text().find_first_not_of(" \t") == std::string::npos) {
    refuse(part.location(), "'{}' is empty; give the name of a __global__ function", part.path());
  }
  kernel.name = part.text();
  kernel.name_location = part.location();
}

// Sets only what the table gives, so that a reference kernel starts from the tuned one's rules.
void read_kernel(const Document& table, const Path& spec, KernelRules& kernel) {
  read_kernel_name(table.at("name"), kernel);
  if (const Document* source = kernel.source.empty() ? &table.at("source") : table.find("source")) {
    kernel.source = beside(spec, source->text());
    kernel.source_location = source->location();
  }
  table.read("options", kernel.options, read_option_words);
  table.read("language", kernel.language, &Document::text);
  table.read("macros", kernel.macros, &Document::texts);
  if (const Document* defines = table.find("defines")) kernel.defines = read_rules(*defines, read_expression);
  if (const Document* include = table.find("include")) {
    for (const std::string& folder : include->texts()) kernel.include.push_back(beside(spec, folder));
  }
}

bool is_label(const std::string& size, const Spec& spec) {
  return std::ranges::any_of(all_arguments(spec), [&](const NamedArgument& named) {
    return (named.argument->file + named.argument->expected).find("{" + size + "}") != std::string::npos;
  });
}

// A size that stands in a file's name is a label, unless it is an expression of the sizes before it.
Expression size_rule(const std::string& name, const std::string& text, const Location& location, const Spec& spec,
                     const std::vector<Rule>& earlier) {
  if (!is_label(name, spec)) return Expression(text, location);
  Expression label = Expression::constant({text}, location);
  try {
    const Expression expression(text, location);
    const auto is_size = [&](const std::string& read) { return find(earlier, read) != nullptr; };
    return std::ranges::all_of(expression.names(), is_size) ? expression : label;
  } catch (const Error&) {
    return label;
  }
}

// Gives the middle of the range, which stands for it wherever one size is needed.
Expression read_range(const Document& entry, std::size_t table_count, Spec& spec) {
  constexpr std::size_t most_ranges = 4;
  if (table_count > 1) refuse(entry.location(), "a range needs one table of sizes; write [sizes], not [[sizes]]");
  if (is_label(entry.key(), spec)) refuse(entry.location(), "'{}' names files, so it cannot be a range", entry.key());
  require_at_most(entry, spec.size_ranges.size() + 1, most_ranges, "range");
  return Expression::constant({spec.size_ranges.emplace_back(read_size_range(entry)).round_at(0.5)}, entry.location());
}

void read_sizes(const Document& part, Spec& spec) {
  for (const Document& table : part.items()) {
    // Every table takes the first one's order.
    std::vector<std::string> names;
    for (const Document& entry : part.items().front().entries()) names.push_back(read_identifier(entry));
    std::vector<Rule> rules;
    for (const std::string& name : names) {
      const Document& entry = table.only(names).at(name);
      rules.push_back({name, entry.kind() == Document::Kind::table ? read_range(entry, part.items().size(), spec)
                             : entry.is_text() ? size_rule(name, entry.text(), entry.location(), spec, rules)
                                               : read_values(entry)});
    }
    spec.size_tables.push_back(std::move(rules));
  }
}

void read_defaults(const Document& table, Spec& spec) {
  std::vector<std::string> keys = knob_names();
  keys.emplace_back("block");
  for (const Rule& parameter : spec.parameters) keys.push_back(parameter.name);
  for (const Document& entry : table.only(keys).entries()) {
    if (entry.key() == "block") {
      spec.default_block = read_shape(entry);
      continue;
    }
    if (entry.items().size() != 1) entry.wrong_type("one value");
    const bool is_parameter = find(spec.parameters, entry.key()) != nullptr;
    const Expression value = Expression::constant(entry.items().front().value(), entry.location());
    spec.defaults.push_back({entry.key(), is_parameter || !entry.is_text() ? value : read_knob(entry)});
  }
}

std::vector<Rule> read_parameters(const Document& table) {
  std::vector<Rule> parameters = read_rules(table, read_values);
  for (const auto& [name, values] : parameters) {
    if (name == "block" || std::ranges::count(knob_names(), name) > 0) {
      refuse(values.location(), "'{0}' is a key of [launch]; set launch.{0}, or give the parameter another name", name);
    }
  }
  return parameters;
}

double read_tolerance(const Document& part) {
  if (!std::isfinite(part.number()) || part.number() < 0) part.wrong_type("a number from 0");
  return part.number();
}

double read_timeout(const Document& part) {
  if (!std::isfinite(part.number()) || part.number() <= 0) part.wrong_type("a number of seconds above 0");
  return part.number();
}

int read_max_configs(const Document& part) {
  if (part.integer() < 1 || part.integer() > most_range_configs)
    part.wrong_type(fmt::format("a number from 1 to {}", most_range_configs));
  return part.small_integer();
}

std::vector<std::string> read_rewrite_names(const Document& part) {
  if (part.kind() == Document::Kind::value && !part.is_text())
    return part.truth() ? rewrite_names() : std::vector<std::string>();
  for (const Document& name : part.items()) {
    if (std::ranges::count(rewrite_names(), name.text()) == 0)
      refuse(name.location(), "there is no rewrite '{}', only {}{}", name.text(), join(rewrite_names(), ", "),
             did_you_mean(name.text(), rewrite_names()));
  }
  return part.texts();
}

ReferenceRules read_reference(const Document& part, const Spec& spec) {
  ReferenceRules reference{.kernel = spec.kernel};
  reference.kernel.default_code.clear();
  if (part.is_text()) {
    read_kernel_name(part, reference.kernel);
    return reference;
  }
  part.only({"name", "source", "options", "threads", "grid", "block", "shared_bytes", "cluster", "cooperative"});
  read_kernel(part, spec.path, reference.kernel);
  const auto is_launch_key = [](const Document& entry) {
    return entry.key() != "name" && entry.key() != "source" && entry.key() != "options";
  };
  if (std::ranges::any_of(part.entries(), is_launch_key)) reference.launch = read_launch(part);
  return reference;
}

void read_checks(const Document& root, Spec& spec) {
  if (const Document* verify = root.find("verify")) {
    verify->only({"rtol", "atol", "reference"});
    verify->read("rtol", spec.tolerance.rtol, read_tolerance);
    verify->read("atol", spec.tolerance.atol, read_tolerance);
    if (const Document* reference = verify->find("reference")) spec.reference = read_reference(*reference, spec);
  }
  if (const Document* measure = root.find("measure")) {
    measure->only({"l2", "timeout_s", "metrics", "objective", "max_loss", "max_configs"});
    measure->read("objective", spec.goal.objective, &Document::word<Objective>);
    measure->read("max_loss", spec.goal.max_loss, read_tolerance);
    measure->read("max_configs", spec.goal.max_configs, read_max_configs);
    measure->read("l2", spec.l2, &Document::word<L2>);
    measure->read("timeout_s", spec.timeout_s, read_timeout);
    measure->read("metrics", spec.metrics, &Document::texts);
  }
}

void read_buffers(const Document& part, Spec& spec) {
  for (const Document& table : part.items()) {
    table.only(
        {"name", "type", "count", "fill", "range", "file", "memory", "expected", "compare", "pointers", "address"});
  }
  const std::vector<NamedArgument> others = all_arguments(spec);
  spec.buffers = read_arguments(part);
  for (const Argument& buffer : spec.buffers) {
    if (std::ranges::count(others, buffer.name, &NamedArgument::name) > 0) {
      refuse(buffer.location, "the name '{}' is given twice", buffer.name);
    }
  }
}

// A constant's buffer is only a copy of the variable, and a texture has no address.
void check_pointers(const Spec& spec) {
  std::vector<std::string> buffers;
  for (const auto& [name, argument] : all_arguments(spec)) {
    const bool is_constant = std::ranges::count(spec.constants, name, &Argument::name) > 0;
    if (argument->is_buffer() && !argument->texture && !is_constant) buffers.push_back(name);
  }
  const auto check_target = [&](const auto& pointer) {
    if (std::ranges::count(buffers, pointer.into) > 0) return;
    const std::string near = did_you_mean(pointer.into, buffers);
    refuse(pointer.location, "there is no buffer '{}' to point into{}", pointer.into,
           near.empty() ? "; name an argument that is one, or one of [[buffers]]" : near);
  };
  for (const auto& [name, argument] : all_arguments(spec)) {
    std::ranges::for_each(argument->pointers, check_target);
    std::ranges::for_each(argument->stored_pointers, check_target);
  }
}

}  // namespace

Spec read_spec(const Document& root, const Path& path) {
  if (root.find("best") != nullptr) refuse({path}, "this is a result, not a spec");
  if (const Document* format = root.find("format")) check_format(*format, spec_format, "spec");
  check_lengths(root);
  root.only({"format", "kernel", "sizes", "parameters", "launch", "default", "arguments", "constants", "buffers",
             "verify", "measure"});

  Spec spec{.path = path};
  read_kernel(root.at("kernel").only({"source", "name", "options", "include", "defines", "macros", "language",
                                      "rewrite", "compiler", "default_code"}),
              path, spec.kernel);
  root.at("kernel").read("rewrite", spec.kernel.rewrites, read_rewrite_names);
  root.at("kernel").read("compiler", spec.kernel.compiler, &Document::word<CudaCompiler>);
  if (const Document* cubin = root.at("kernel").find("default_code")) {
    if (!cubin->text().ends_with(".cubin")) cubin->wrong_type("the path of a .cubin file");
    spec.kernel.default_code = beside(path, cubin->text());
  }
  root.read("parameters", spec.parameters, read_parameters);
  if (const Document* options = root.at("kernel").find("options")) check_option_parameters(*options, spec);
  spec.launch = read_launch(
      root.at("launch").only({"threads", "grid", "block", "shared_bytes", "cluster", "cooperative", "max_registers",
                              "carveout", "cache", "load_cache", "where", "valid_if", "heap_bytes", "stack_bytes"}));
  spec.limits = read_limits(root.at("launch"));

  root.read("arguments", spec.arguments, read_arguments);
  root.read("constants", spec.constants, read_arguments);
  if (const Document* buffers = root.find("buffers")) read_buffers(*buffers, spec);
  check_pointers(spec);
  if (const Document* sizes = root.find("sizes")) read_sizes(*sizes, spec);
  if (spec.size_tables.empty()) spec.size_tables.emplace_back();
  if (const Document* defaults = root.find("default")) read_defaults(*defaults, spec);
  read_checks(root, spec);
  check_lone_block(spec.launch, root.at("launch"), spec.warnings);
  if (spec.reference && spec.reference->launch)
    check_lone_block(*spec.reference->launch, root.at("verify").at("reference"), spec.warnings);
  check_names(spec);
  return spec;
}

Spec parse_spec(std::string_view text, const Path& path) {
  const bool is_damaged_t1 =
      path.extension() == ".json" && text.find(R"("KernelSpecification")") != std::string_view::npos;
  if (looks_like_json(text) || is_damaged_t1) return parse_t1(text, path);
  if (text.size() > max_spec_bytes)
    refuse({path}, "a spec may hold at most {}; put long lists of data in .npy files", bytes_text(max_spec_bytes));
  return read_spec(parse_toml(text, path), path);
}

Spec load_spec(const Path& path) {
  if (path.extension() == ".cu") refuse({path}, "this is a source, not a spec; 'launchtune init' writes a spec for it");
  std::error_code ignored;
  const Path file = std::filesystem::exists(path / spec_in_folder, ignored) ? path / spec_in_folder : path;
  return parse_spec(MappedFile(file).bytes(), file);
}

Spec parse_spec_in_memory(std::string_view text, std::optional<std::string> source) {
  Spec spec = parse_spec(text, "<spec>");
  if (spec.reference && spec.reference->kernel.source == spec.kernel.source) spec.reference->kernel.text = source;
  spec.kernel.text = std::move(source);
  return spec;
}

Expression parse_size(const std::string& name, const std::string& text, const Location& location, const Spec& spec) {
  return size_rule(name, text, location, spec, spec.size_tables.front());
}

}  // namespace lt
