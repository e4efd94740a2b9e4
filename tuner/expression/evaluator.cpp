#include "tuner/expression/syntax.hpp"

#include <cmath>
#include <functional>
#include <utility>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/expression/arithmetic.hpp"
#include "tuner/expression/sequences.hpp"

namespace lt::expression {
namespace {

using Kind = Node::Kind;

// Takes the next item, and says whether it wants more.
using Consumer = std::function<bool(Value&&)>;

[[noreturn]] void refuse_unknown(const std::string& name, const Bindings& scope) {
  std::vector<std::string> known;
  for (const Binding& binding : scope) known.push_back(binding.name);
  std::string hint = did_you_mean(name, known);
  if (hint.empty() && name.starts_with("len(")) hint = "; len of a name needs a buffer that is read from a file";
  refuse({}, "unknown name '{}'{}", name, hint);
}

class Evaluator {
 public:
  Evaluator(const Bindings& scope, std::size_t steps) : scope_(scope), budget_(steps) {}

  Value value(const Node& node) {
    budget_.spend(1);
    switch (node.kind) {
      case Kind::constant: return budget_.copy(node.value);
      case Kind::name: return budget_.copy(named(node.name));
      case Kind::variable: return budget_.copy(variable(node));
      case Kind::unary: return unary(node);
      case Kind::binary: return binary(node);
      case Kind::comparison: return {comparison(node)};
      case Kind::conditional: return value(node.children[holds(node.children[1]) ? 0 : 2]);
      case Kind::index: return indexed(node);
      case Kind::call: return call(node);
      case Kind::list: return listed(node);
      default: return collected(node, "for");
    }
  }

 private:
  bool holds(const Node& node) { return is_true(value(node)); }

  const Value& named(const std::string& name) {
    budget_.spend(scope_.size() / 4);
    const Value* found = find(scope_, name);
    if (found == nullptr) refuse_unknown(name, scope_);
    return *found;
  }

  const Value& variable(const Node& node) const {
    if (!variables_[node.slot]) refuse({}, "'{}' is read before the 'for' that sets it", node.name);
    return *variables_[node.slot];
  }

  Value unary(const Node& node) {
    if (node.op == Operator::logical_not) return {!holds(node.children[0])};
    return calculate(node.op, value(node.children[0]));
  }

  Value binary(const Node& node) {
    Value left = value(node.children[0]);
    if (node.op == Operator::logical_and || node.op == Operator::logical_or) {
      return is_true(left) == (node.op == Operator::logical_or) ? std::move(left) : value(node.children[1]);
    }
    Value right = value(node.children[1]);
    if (node.op == Operator::floor_divide || node.op == Operator::modulo) spend_on_remainder(left, right);
    return combine(node.op, std::move(left), std::move(right), budget_);
  }

  // The remainder of two floats is found a bit at a time, across the gap between their exponents.
  void spend_on_remainder(const Value& left, const Value& right) {
    for (const auto* real : {left.get_if<double>(), right.get_if<double>()}) {
      int exponent = 0;
      if (real != nullptr && std::isfinite(*real)) std::frexp(*real, &exponent);
      budget_.spend(static_cast<std::size_t>(std::abs(exponent)));
    }
  }

  bool comparison(const Node& node) {
    Value left = value(node.children[0]);
    for (std::size_t i = 0; i < node.comparisons.size(); ++i) {
      Value right = value(node.children[i + 1]);
      if (!compare(node.comparisons[i], left, right)) return false;
      left = std::move(right);
    }
    return true;
  }

  Value indexed(const Node& node) {
    Value list = value(node.children[0]);
    return item_at(std::move(list), value(node.children[1]));
  }

  Value listed(const Node& node) {
    budget_.spend_on_items(node.children.size() + 1, node.children.size());
    List items;
    items.reserve(node.children.size());
    for (const Node& child : node.children) items.push_back(value(child));
    return {std::move(items)};
  }

  Value collected(const Node& node, std::string_view user) {
    List items;
    const Consumer append = [&](Value&& item) {
      budget_.spend_on_items(1, items.size() + 1);
      items.push_back(std::move(item));
      return true;
    };
    node.kind == Kind::comprehension ? generate(node, append) : each(node, user, append);
    items.shrink_to_fit();  // the budget has not paid for spare room
    return {std::move(items)};
  }

  // Feeds the items of a list or generator to `consume`. False if that stopped early.
  bool each(const Node& node, std::string_view user, const Consumer& consume) {
    if (node.kind == Kind::generator) return generate(node, consume);
    Value whole = value(node);
    auto* items = std::get_if<List>(&whole.data);
    if (items == nullptr) refuse({}, "'{}' takes a list, not {}", user, brief(whole));
    for (Value& item : *items) {
      budget_.spend(1);
      if (!consume(std::move(item))) return false;
    }
    return true;
  }

  bool generate(const Node& comprehension, const Consumer& consume) {
    budget_.spend(4 * comprehension.children.size());
    for (const Node& clause : comprehension.children) {
      if (clause.kind != Kind::loop) continue;
      if (variables_.size() <= clause.slot) variables_.resize(clause.slot + 1);
      variables_[clause.slot].reset();
    }
    return run_clauses(comprehension, 1, consume);
  }

  bool run_clauses(const Node& comprehension, std::size_t first, const Consumer& consume) {
    if (first == comprehension.children.size()) return consume(value(comprehension.children[0]));
    const Node& clause = comprehension.children[first];
    const auto run_rest = [&] { return run_clauses(comprehension, first + 1, consume); };
    if (clause.kind == Kind::filter) return !holds(clause.children[0]) || run_rest();
    return each(clause.children[0], "for", [&](Value&& item) {
      variables_[clause.slot] = std::move(item);
      return run_rest();
    });
  }

  Value call(const Node& node) {
    const Node& first = node.children[0];
    switch (node.function) {
      case Function::range: return call_range(node.children);
      case Function::list: return collected(first, "list");
      case Function::min: return extreme(node, Operator::less);
      case Function::max: return extreme(node, Operator::greater);
      case Function::ceil_div: return call_ceil_div(node.children);
      case Function::len: return length_of(value(first));
      case Function::sum: return sum(first);
      case Function::any: return {!each(first, "any", [](Value&& item) { return !is_true(item); })};
      case Function::all: return {each(first, "all", is_true)};
      default: return calculate(node.function, value(first));
    }
  }

  Value call_range(const std::vector<Node>& arguments) {
    const Value start = arguments.size() > 1 ? value(arguments[0]) : Value{0};
    const Value stop = value(arguments[arguments.size() > 1 ? 1 : 0]);
    return range(start, stop, arguments.size() > 2 ? value(arguments[2]) : Value{1}, budget_);
  }

  Value call_ceil_div(const std::vector<Node>& arguments) {
    const Value left = value(arguments[0]);
    const Value right = value(arguments[1]);
    spend_on_remainder(left, right);
    return ceil_div(left, right);
  }

  // The first item that no later one `beats`.
  Value extreme(const Node& node, Operator beats) {
    std::optional<Value> best;
    const auto consider = [&](Value&& item) {
      if (!best || compare(beats, item, *best)) best = std::move(item);
      return true;
    };
    if (node.children.size() == 1) {
      each(node.children[0], to_string(node.function), consider);
    } else {
      for (const Node& argument : node.children) consider(value(argument));
    }
    if (!best) refuse({}, "an empty list has no {}", to_string(node.function));
    return std::move(*best);
  }

  Value sum(const Node& items) {
    Value total{0};
    each(items, "sum", [&](Value&& item) {
      total = calculate(Operator::add, total, item);
      return true;
    });
    return total;
  }

  const Bindings& scope_;
  std::vector<std::optional<Value>> variables_;  // by slot
  StepLimit budget_;
};

}  // namespace

Value evaluate(const Node& tree, const Bindings& scope, std::size_t steps) {
  return Evaluator(scope, steps).value(tree);
}

}  // namespace lt::expression
