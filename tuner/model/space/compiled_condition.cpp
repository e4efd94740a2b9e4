#include "tuner/model/space/compiled_condition.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "drivers/system/error.hpp"
#include "tuner/expression/arithmetic.hpp"
#include "tuner/expression/limits.hpp"
#include "tuner/expression/sequences.hpp"

namespace lt {
namespace {

// It fits in two registers, which a Value does not.
struct PlainNumber {
  enum class Type : std::uint8_t { unknown, integer, real };
  std::int64_t bits = 0;
  Type type = Type::unknown;

  static PlainNumber whole(std::int64_t value) { return {value, Type::integer}; }
  static PlainNumber truth(bool value) { return whole(value ? 1 : 0); }
  static PlainNumber of(const Value& value) {
    if (const auto* real = value.get_if<double>()) return {std::bit_cast<std::int64_t>(*real), Type::real};
    const std::optional<std::int64_t> integer = expression::as_integer(value);
    return integer ? whole(*integer) : PlainNumber{};
  }

  bool is_known() const { return type != Type::unknown; }
  bool is_integer() const { return type == Type::integer; }
  bool is_true() const { return is_integer() ? bits != 0 : std::bit_cast<double>(bits) != 0; }
  Value value() const { return is_integer() ? Value{bits} : Value{std::bit_cast<double>(bits)}; }
};

// With neither a table nor children, its value is unknown.
struct ConditionStep {
  std::vector<PlainNumber> table;
  std::vector<std::pair<std::size_t, std::size_t>> strides;  // in the table, for each dimension that it reads
  Node::Kind kind{};
  Operator op{};
  Function function{};
  std::vector<Operator> comparisons;
  std::vector<ConditionStep> children;
  std::vector<std::int64_t> members;  // sorted: the list of an `in`, whose only child is what it looks for
};

// The common cases are done here, and the others as an expression does them.
PlainNumber calculate_plain(Operator op, PlainNumber left, PlainNumber right) {
  if (!left.is_known() || !right.is_known()) return {};
  if (left.is_integer() && right.is_integer()) {
    std::int64_t result = 0;
    if ((op == Operator::add && !__builtin_add_overflow(left.bits, right.bits, &result)) ||
        (op == Operator::subtract && !__builtin_sub_overflow(left.bits, right.bits, &result)) ||
        (op == Operator::multiply && !__builtin_mul_overflow(left.bits, right.bits, &result)))
      return PlainNumber::whole(result);
    if (left.bits >= 0 && right.bits > 0 && op == Operator::modulo) return PlainNumber::whole(left.bits % right.bits);
  }
  return PlainNumber::of(expression::calculate(op, left.value(), right.value()));
}

bool compare_plain(Operator op, PlainNumber left, PlainNumber right) {
  if (!left.is_integer() || !right.is_integer()) return expression::compare(op, left.value(), right.value());
  switch (op) {
    case Operator::equal: return left.bits == right.bits;
    case Operator::not_equal: return left.bits != right.bits;
    case Operator::less: return left.bits < right.bits;
    case Operator::less_equal: return left.bits <= right.bits;
    case Operator::greater: return left.bits > right.bits;
    default: return left.bits >= right.bits;
  }
}

class StepEvaluator {
 public:
  explicit StepEvaluator(const Point& point) : point_(point) {}

  PlainNumber number(const ConditionStep& step) const {
    if (step.table.empty()) return joined(step);
    std::size_t index = 0;
    for (const auto& [dimension, stride] : step.strides) index += point_[dimension] * stride;
    return step.table[index];
  }

 private:
  PlainNumber joined(const ConditionStep& step) const {
    if (step.children.empty()) return {};
    const PlainNumber first = number(step.children[step.kind == Node::Kind::conditional ? 1 : 0]);
    if (!first.is_known()) return {};
    switch (step.kind) {
      case Node::Kind::binary:
        if (step.op > Operator::logical_and) return calculate_plain(step.op, first, number(step.children[1]));
        return first.is_true() == (step.op == Operator::logical_or) ? first : number(step.children[1]);
      case Node::Kind::unary:
        if (step.op == Operator::logical_not) return PlainNumber::truth(!first.is_true());
        return PlainNumber::of(expression::calculate(step.op, first.value()));
      case Node::Kind::comparison: return step.members.empty() ? compared(step, first) : looked_up(step, first);
      case Node::Kind::conditional: return number(step.children[first.is_true() ? 0 : 2]);
      default: return called(step, first);
    }
  }

  PlainNumber compared(const ConditionStep& step, PlainNumber left) const {
    for (std::size_t index = 0; index < step.comparisons.size(); ++index) {
      const PlainNumber right = number(step.children[index + 1]);
      if (!right.is_known()) return {};
      if (!compare_plain(step.comparisons[index], left, right)) return PlainNumber::truth(false);
      left = right;
    }
    return PlainNumber::truth(true);
  }

  static PlainNumber looked_up(const ConditionStep& step, PlainNumber wanted) {
    if (!wanted.is_integer()) return {};
    const bool is_member = std::ranges::binary_search(step.members, wanted.bits);
    return PlainNumber::truth(is_member == (step.comparisons.front() == Operator::in));
  }

  PlainNumber called(const ConditionStep& step, PlainNumber result) const {
    if (step.children.size() == 1) return PlainNumber::of(expression::calculate(step.function, result.value()));
    for (std::size_t index = 1; index < step.children.size(); ++index) {
      const PlainNumber next = number(step.children[index]);
      if (!next.is_known()) return {};
      if (step.function == Function::ceil_div)
        return PlainNumber::of(expression::ceil_div(result.value(), next.value()));
      if (compare_plain(step.function == Function::min ? Operator::less : Operator::greater, next, result))
        result = next;
    }
    return result;
  }

  const Point& point_;
};

bool works_on_numbers(const Node& node) {
  switch (node.kind) {
    case Node::Kind::unary:
    case Node::Kind::binary:
    case Node::Kind::conditional: return true;
    case Node::Kind::comparison: return std::ranges::max(node.comparisons) < Operator::in;
    case Node::Kind::call:
      if (node.function == Function::min || node.function == Function::max) return node.children.size() > 1;
      return node.function >= Function::abs && node.function <= Function::ceil_div;
    default: return false;
  }
}

Node with_variable(Node node, std::size_t slot, const Node& value) {
  if (node.kind == Node::Kind::variable && node.slot == slot) return value;
  for (Node& child : node.children) child = with_variable(std::move(child), slot, value);
  return node;
}

bool is_membership_test(const Node& node) {
  return node.kind == Node::Kind::comparison && node.comparisons.size() == 1 && node.comparisons[0] >= Operator::in;
}

bool cannot_fail(const Node& value) {
  return value.kind == Node::Kind::name || value.kind == Node::Kind::constant || value.kind == Node::Kind::variable;
}

Node integer_node(std::int64_t value) { return {.value = {value}}; }

Node negated(Node node) {
  return {.kind = Node::Kind::unary, .op = Operator::logical_not, .children = {std::move(node)}};
}

// The items of `[a, b]`, or of `f(x) for x in [a, b] if g(x)`, where `filler` stands for each that the `if` leaves out.
// None for any other list, or for a very long one.
std::vector<Node> items_of(const Node& list, const std::optional<Node>& filler = std::nullopt) {
  constexpr std::size_t most_items = 64;
  if (list.kind == Node::Kind::list) return list.children.size() <= most_items ? list.children : std::vector<Node>();
  if (list.kind != Node::Kind::comprehension && list.kind != Node::Kind::generator) return {};
  Node item = list.children.front();
  if (list.children.size() == 3 && list.children[2].kind == Node::Kind::filter && filler) {
    item = {.kind = Node::Kind::conditional, .children = {list.children[0], list.children[2].children[0], *filler}};
  } else if (list.children.size() != 2) {
    return {};
  }
  const Node& loop = list.children[1];
  const Node& values = loop.children.front();
  if (values.kind != Node::Kind::list || !std::ranges::all_of(values.children, cannot_fail)) return {};
  std::vector<Node> items = items_of(values);
  for (Node& each : items) each = with_variable(item, loop.slot, each);
  return items;
}

// `0 + a + b`, or the truth of `0 or a or b`, or that of `1 and a and b`.
std::optional<Node> chain_of(Operator op, const Node& list) {
  const Node neutral = integer_node(op == Operator::logical_and ? 1 : 0);
  const std::vector<Node> items = items_of(list, neutral);
  if (items.size() < 2) return std::nullopt;
  Node chain = neutral;
  for (const Node& item : items) chain = {.kind = Node::Kind::binary, .op = op, .children = {std::move(chain), item}};
  return op == Operator::add ? chain : negated(negated(std::move(chain)));
}

// `4 in [a, b]` as `4 == a or 4 == b`.
std::optional<Node> membership_written_out(const Node& test) {
  Node list = test.children[1];
  if (list.kind != Node::Kind::list || names_in(list).empty() || !std::ranges::all_of(list.children, cannot_fail))
    return std::nullopt;
  for (Node& item : list.children)
    item = {.kind = Node::Kind::comparison, .comparisons = {Operator::equal}, .children = {test.children[0], item}};
  const std::optional<Node> any = chain_of(Operator::logical_or, list);
  return any && test.comparisons[0] == Operator::not_in ? negated(*any) : any;
}

// `sum([a, b])` as `0 + a + b`, and likewise for len, min, max, any and all, so that it works on numbers.
std::optional<Node> written_out(const Node& node) {
  if (is_membership_test(node)) return membership_written_out(node);
  if (node.kind != Node::Kind::call || node.children.size() != 1) return std::nullopt;
  Node list = node.children.front();
  switch (node.function) {
    case Function::min:
    case Function::max:
      if (std::vector<Node> items = items_of(list); items.size() >= 2)
        return Node{.kind = Node::Kind::call, .function = node.function, .children = std::move(items)};
      return std::nullopt;
    case Function::len:
      if (list.kind != Node::Kind::comprehension || !cannot_fail(list.children.front())) return std::nullopt;
      list.children.front() = integer_node(1);
      return chain_of(Operator::add, list);
    case Function::sum: return chain_of(Operator::add, list);
    case Function::any:
    case Function::all:
      // Only a generator is left at the first item that decides, as `and` and `or` are.
      if (list.kind != Node::Kind::generator) return std::nullopt;
      return chain_of(node.function == Function::any ? Operator::logical_or : Operator::logical_and, list);
    default: return std::nullopt;
  }
}

class ConditionCompiler {
 public:
  explicit ConditionCompiler(const ConditionInputs& inputs) : inputs_(inputs) {}

  ConditionStep compile(const Node& node) {
    constexpr double usual_table = 1000;
    if (--steps_left_ < 0) return {};
    if (const std::optional<Node> plain = written_out(node)) return compile(*plain);
    const std::vector<std::string> in_order = names_in(node);
    const std::set<std::string> names(in_order.begin(), in_order.end());
    std::set<std::size_t> read;
    for (const std::string& name : names) read.merge(inputs_.dimensions_behind(name));
    double combinations = 1;
    for (const std::size_t dimension : read) combinations *= static_cast<double>(size_of(dimension));

    const bool can_split = works_on_numbers(node);
    if (combinations <= (can_split ? std::min(usual_table, entries_left_) : entries_left_)) {
      entries_left_ -= combinations;
      return tabulate(node, names, read);
    }
    ConditionStep step{.kind = node.kind, .op = node.op, .function = node.function, .comparisons = node.comparisons};
    if (is_membership_test(node)) step.members = constant_integers(node.children[1]);
    if (!step.members.empty()) step.children.push_back(compile(node.children[0]));
    if (!can_split) return step;
    for (const Node& child : node.children) step.children.push_back(compile(child));
    return step;
  }

 private:
  std::size_t size_of(std::size_t dimension) const { return inputs_.dimensions[dimension].values.size(); }

  // Sorted. None unless it is a list of integers that is the same at every point.
  std::vector<std::int64_t> constant_integers(const Node& list) const {
    const std::vector<std::string> names = names_in(list);
    if (!std::ranges::all_of(names, [&](const std::string& name) { return inputs_.dimensions_behind(name).empty(); }))
      return {};
    const std::optional<Value> value = value_at(list, Point(inputs_.dimensions.size()), {names.begin(), names.end()});
    const List* items = value ? value->get_if<List>() : nullptr;
    if (items == nullptr) return {};
    std::vector<std::int64_t> integers;
    for (const Value& item : *items) {
      const std::optional<std::int64_t> integer = expression::as_integer(item);
      if (!integer) return {};
      integers.push_back(*integer);
    }
    std::ranges::sort(integers);
    return integers;
  }

  std::optional<Value> value_at(const Node& node, const Point& point, const std::set<std::string>& names) const {
    try {
      return expression::evaluate(node, inputs_.scope_at(point, names), expression::max_condition_steps);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  ConditionStep tabulate(const Node& node, const std::set<std::string>& names,
                         const std::set<std::size_t>& read) const {
    ConditionStep step;
    std::size_t entries = 1;
    for (const std::size_t dimension : read) {
      step.strides.emplace_back(dimension, entries);
      entries *= size_of(dimension);
    }
    Point point(inputs_.dimensions.size());
    for (std::size_t entry = 0; entry < entries; ++entry) {
      for (const auto& [dimension, stride] : step.strides)
        point[dimension] = static_cast<std::uint32_t>(entry / stride % size_of(dimension));
      const std::optional<Value> value = value_at(node, point, names);
      step.table.push_back(value ? PlainNumber::of(*value) : PlainNumber());
    }
    return step;
  }

  const ConditionInputs& inputs_;
  int steps_left_ = 5'000;        // writing out a list copies what is inside it, so nested ones would multiply
  double entries_left_ = 50'000;  // so that the tables take a moment to fill
};

}  // namespace

std::function<std::optional<bool>(const Point&)> compile_condition(const Node& tree, const ConditionInputs& inputs) {
  const auto root = std::make_shared<const ConditionStep>(ConditionCompiler(inputs).compile(tree));
  return [root](const Point& point) -> std::optional<bool> {
    try {
      const PlainNumber result = StepEvaluator(point).number(*root);
      return result.is_known() ? std::optional(result.is_true()) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  };
}

}  // namespace lt
