#include "tuner/formats/interchange/t1_reader.hpp"

#include <algorithm>
#include <cctype>

#include "tuner/expression/syntax.hpp"

namespace lt::t1 {
namespace {

using Kind = Node::Kind;

Node constant_of(const Node& node, const Bindings& scope, const Location& location) {
  return {.value = Expression(to_string(node), location).evaluate(scope)};
}

// Whether it treats its first child as a list, which a config's value of a parameter never is.
bool takes_a_list(const Node& node) {
  const bool folds = node.function == Function::min || node.function == Function::max || node.function == Function::sum;
  return node.kind == Kind::index || (node.kind == Kind::call && folds && node.children.size() == 1);
}

void translate_name(const T1Reader& reader, Node& node) {
  const Document* benchmark = reader.root.find("BenchmarkConfig");
  const bool is_length = node.name.starts_with("len(");
  if (const Parameter* parameter =
          find_parameter(reader, is_length ? node.name.substr(4, node.name.size() - 5) : node.name)) {
    node =
        is_length ? Node{.value = {std::ssize(parameter->values)}} : Node{.kind = Kind::name, .name = parameter->name};
  } else if (node.name == "ProblemSize" && !reader.problem_size.empty()) {
    node = {.kind = Kind::list};
    for (const Expression& extent : reader.problem_size) node.children.push_back(extent.tree());
  } else if (const Document* setting = benchmark != nullptr ? benchmark->find(node.name) : nullptr) {
    node = {.value = setting->value()};
  }
}

void translate(const T1Reader& reader, Node& node, const Location& location) {
  if (node.kind == Kind::name) return translate_name(reader, node);
  const std::string listed = takes_a_list(node) && node.children[0].kind == Kind::name ? node.children[0].name : "";
  if (const Parameter* parameter = find_parameter(reader, listed)) {
    node = constant_of(node, {{listed, {parameter->values}}}, location);
    return;
  }
  for (Node& child : node.children) translate(reader, child, location);
  if (listed == "ProblemSize" && node.kind == Kind::index && node.children[1].kind == Kind::constant) {
    const auto* axis = node.children[1].value.get_if<std::int64_t>();
    if (axis == nullptr || *axis < 0) return;
    if (*axis >= std::ssize(reader.problem_size)) {
      refuse(location, "there is no ProblemSize[{}]; ProblemSize has {}", *axis,
             counted(reader.problem_size.size(), "extent"));
    }
    node = reader.problem_size[static_cast<std::size_t>(*axis)].tree();
  }
}

bool may_have_fraction(const Node& node) {
  if (node.kind == Kind::call) {
    using enum Function;
    if (node.function == log2 || node.function == to_float) return true;
    if (node.function == to_int || node.function == ceil || node.function == floor || node.function == ceil_div)
      return false;
  }
  return (node.kind == Kind::binary && node.op == Operator::divide) || node.value.get_if<double>() != nullptr ||
         std::ranges::any_of(node.children, may_have_fraction);
}

}  // namespace

const Parameter* find_parameter(const T1Reader& reader, std::string_view given_name) {
  const auto found = std::ranges::find(reader.parameters, given_name, &Parameter::given_name);
  return found == reader.parameters.end() ? nullptr : &*found;
}

Expression translate(const T1Reader& reader, const Document& part) {
  if (!part.is_text()) return Expression::constant(part.value(), part.location());
  Node tree = Expression(part.text(), part.location()).tree();
  translate(reader, tree, part.location());
  return Expression(to_string(tree), part.location());
}

Expression translate_whole(const T1Reader& reader, const Document& part) {
  Expression given = translate(reader, part);
  if (!may_have_fraction(given.tree())) return given;
  const Expression whole("int(" + given.text() + ")", part.location());
  return whole.names().empty() ? Expression::constant(whole.evaluate({}), part.location()) : whole;
}

Expression combined(const std::vector<Expression>& terms, char operation) {
  const Location& location = terms.front().location();
  const Expression bracketed("(" + join(terms, fmt::format(") {} (", operation), &Expression::text) + ")", location);
  return Expression(bracketed.canonical_text(), location);
}

Document to_document(const Expression& expression) {
  const Node& tree = expression.tree();
  const bool is_number = tree.kind == Kind::constant && tree.value.get_if<std::string>() == nullptr;
  return (is_number ? Document(tree.value) : Document(expression.text())).place(expression.location(), "");
}

Document to_document(const std::vector<Expression>& expressions) {
  Document list(Document::Kind::array);
  for (const Expression& expression : expressions) list.push(to_document(expression));
  return list.place(expressions.front().location(), "");
}

Document placed(Document part, const Document& origin) { return part.place(origin.location(), origin.path()); }

std::string word_at(const Document& table, std::string_view key) {
  std::string word;
  table.read(key, word, &Document::text);
  return lower_case(word);
}

std::span<const Document> items_at(const Document& table, std::string_view key) {
  const Document* part = table.find(key);
  return part != nullptr ? part->items() : std::span<const Document>();
}

// Kernel Tuner also looks one folder up, and in the working folder.
Path find_file(T1Reader& reader, const Document& name) {
  std::string spelled = name.text();
  std::ranges::replace(spelled, '\\', '/');
  const Path folder = reader.path.parent_path();
  std::error_code ignored;
  if (std::filesystem::exists(folder / spelled, ignored)) return folder / spelled;
  for (const Path& other : {folder / ".." / spelled, Path(spelled)}) {
    if (!std::filesystem::is_regular_file(other, ignored)) continue;
    reader.warn(name, "{} is not beside this file; took {}", spelled, std::filesystem::canonical(other).string());
    return other;
  }
  return folder / spelled;
}

}  // namespace lt::t1
