#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/expression/syntax.hpp"
#include "tuner/header/cpp_text.hpp"

namespace lt::cpp {
namespace {

using Kind = Node::Kind;

// A Value, or a List of them.
struct Term {
  std::string code;
  bool is_list = false;
  bool may_be_text = false;
};

class Translator {
 public:
  Translator(const Expression& expression, const Operands& operands) : expression_(expression), operands_(operands) {}

  Term scalar(const Node& node) {
    Term found = term(node);
    if (found.is_list) cannot("a list where a number or text can stand");
    return found;
  }

 private:
  [[noreturn]] void cannot(std::string_view what) const {
    refuse(expression_.location(), "{} has {}, which a header cannot work out; write it with numbers and flat lists",
           in_quotes(expression_.text()), what);
  }

  std::string number(const Node& node) {
    const Term found = scalar(node);
    if (found.may_be_text) cannot("arithmetic on text");
    return found.code;
  }

  Term list(const Node& node) {
    Term found = term(node);
    if (!found.is_list) cannot("text where a list can stand");
    return found;
  }

  static Term call(std::string_view function, const std::vector<Term>& arguments, bool is_list = false) {
    return {fmt::format("runtime::{}({})", function, join(arguments, ", ", &Term::code)), is_list,
            std::ranges::any_of(arguments, &Term::may_be_text)};
  }

  static Term as_number(Term term) { return {std::move(term.code)}; }

  Term term(const Node& node) {
    const std::vector<Node>& children = node.children;
    switch (node.kind) {
      case Kind::constant: return constant(node.value);
      case Kind::name:
        return {"Value(" + operands_.at(node.name).code + ")", false, operands_.at(node.name).may_be_text};
      case Kind::variable: return {fmt::format("item_{}", node.slot), false, text_variables_[node.slot]};
      case Kind::list: return listed(children);
      case Kind::unary: return unary(node);
      case Kind::binary: return binary(node);
      case Kind::comparison: return comparison(node);
      case Kind::conditional: return conditional(node);
      case Kind::index: return call("at", {list(children[0]), {number(children[1])}});
      case Kind::call: return function(node);
      case Kind::generator: return clauses(node, 1);
      default: return call("listed", {clauses(node, 1)}, true);
    }
  }

  Term constant(const Value& value) {
    const auto* items = value.get_if<List>();
    if (items == nullptr) return {"Value(" + literal(value) + ")", false, value.get_if<std::string>() != nullptr};
    std::vector<Node> nodes;
    nodes.reserve(items->size());
    for (const Value& item : *items) nodes.push_back({.value = item});
    return listed(nodes);
  }

  Term listed(const std::vector<Node>& nodes) {
    std::vector<Term> items;
    items.reserve(nodes.size());
    for (const Node& node : nodes) items.push_back(scalar(node));
    return call("listed", {call("generate", items)}, true);
  }

  Term unary(const Node& node) {
    if (node.op == Operator::logical_not) return {"(!" + scalar(node.children[0]).code + ")"};
    return {fmt::format("({}{})", to_string(node.op), number(node.children[0]))};
  }

  Term binary(const Node& node) {
    const Node& left = node.children[0];
    const Node& right = node.children[1];
    if (node.op == Operator::logical_and) return call("both", {scalar(left), scalar(right)});
    if (node.op == Operator::logical_or) return call("either", {scalar(left), scalar(right)});
    const Term a = term(left);
    const Term b = term(right);
    const std::string infix = fmt::format("({} {} {})", a.code, to_string(node.op), b.code);
    if (node.op == Operator::add && a.is_list && b.is_list) return {infix, true, a.may_be_text || b.may_be_text};
    if (a.is_list || b.is_list || a.may_be_text || b.may_be_text) cannot("arithmetic on text or on a list");
    if (node.op == Operator::floor_divide) return call("floor_div", {a, b});
    return node.op == Operator::power ? call("power", {a, b}) : Term{infix};
  }

  Term compared(Operator op, const Node& left, const Node& right) {
    const Term a = scalar(left);
    const bool looks_up = op == Operator::in || op == Operator::not_in;
    if (!looks_up && op != Operator::equal && op != Operator::not_equal) {
      return {fmt::format("({} {} {})", a.code, to_string(op), scalar(right).code)};
    }
    const Term found = looks_up ? call("contains", {list(right), a}) : call("equal", {a, scalar(right)});
    return {op == Operator::in || op == Operator::equal ? found.code : "(!" + found.code + ")"};
  }

  Term comparison(const Node& node) {
    Term chain = compared(node.comparisons[0], node.children[0], node.children[1]);
    for (std::size_t link = 1; link < node.comparisons.size(); ++link) {
      chain = call("both", {chain, compared(node.comparisons[link], node.children[link], node.children[link + 1])});
    }
    return chain;
  }

  Term conditional(const Node& node) {
    const Term then = term(node.children[0]);
    const Term otherwise = then.is_list ? list(node.children[2]) : scalar(node.children[2]);
    return call("when", {as_number(scalar(node.children[1])), then, otherwise}, then.is_list);
  }

  Term clauses(const Node& comprehension, std::size_t first) {
    if (first == comprehension.children.size()) return call("generate", {scalar(comprehension.children[0])}, true);
    const Node& clause = comprehension.children[first];
    if (clause.kind == Kind::filter) {
      return call("when",
                  {as_number(scalar(clause.children[0])), clauses(comprehension, first + 1), call("generate", {})},
                  true);
    }
    const Term items = list(clause.children[0]);
    text_variables_[clause.slot] = items.may_be_text;
    Term body = clauses(comprehension, first + 1);
    body.code = fmt::format("[&]([[maybe_unused]] const Value& item_{}) {{ return {}; }}", clause.slot, body.code);
    return call("for_each", {as_number(items), body}, true);
  }

  Term range(const std::vector<Node>& given) {
    const std::string start = given.size() > 1 ? number(given[0]) : "0";
    const std::string step = given.size() > 2 ? number(given[2]) : "1";
    return call("range", {{start}, {number(given[given.size() > 1 ? 1 : 0])}, {step}}, true);
  }

  Term function(const Node& node) {
    const std::vector<Node>& given = node.children;
    const std::string_view name = to_string(node.function);
    switch (node.function) {
      case Function::range: return range(given);
      case Function::list: return call("listed", {list(given[0])}, true);
      case Function::min:
      case Function::max: return call(name, {given.size() == 1 ? list(given[0]) : listed(given)});
      case Function::len:
      case Function::sum:
      case Function::any:
      case Function::all: return as_number(call(name, {list(given[0])}));
      case Function::ceil_div: return call(name, {{number(given[0])}, {number(given[1])}});
      case Function::to_int: return call("to_int", {{number(given[0])}});
      case Function::to_float: return call("to_float", {{number(given[0])}});
      default: return call(name, {{number(given[0])}});
    }
  }

  const Expression& expression_;
  const Operands& operands_;
  std::map<std::size_t, bool> text_variables_;
};

}  // namespace

std::string rule(const Expression& expression, const Operands& operands) {
  return Translator(expression, operands).scalar(expression.tree()).code;
}

}  // namespace lt::cpp
