#include "tuner/expression/syntax.hpp"

#include <algorithm>
#include <utility>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/expression/limits.hpp"
#include "tuner/expression/tokens.hpp"

namespace lt::expression {
namespace {

using Kind = Node::Kind;

// Every child joins its parent here, so no tree that is too high to walk or destroy ever exists.
void adopt(Node& parent, Node&& child) {
  // A clause runs all that follows it, so each one is a level of its own.
  const bool clause = child.kind == Kind::loop || child.kind == Kind::filter;
  parent.height = std::max(parent.height, child.height) + (clause || child.height >= parent.height ? 1 : 0);
  if (parent.height > max_height) {
    refuse({}, "it chains more than {} operations; split it, or use a list with sum, any or all", max_height);
  }
  parent.children.push_back(std::move(child));
}

// Puts a new node in the place of `node`, which becomes its first child.
void wrap(Node& node, Kind kind, Operator op = {}) {
  Node child = std::exchange(node, Node{.kind = kind, .op = op});
  adopt(node, std::move(child));
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Node whole() {
    if (tokens_.size() == 1) refuse({}, "the expression is empty");
    Node node = expression();
    if (sees(",")) more_items(node, "");
    if (peek().kind != Token::Kind::end) expected("an operator");
    return node;
  }

 private:
  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  bool sees(std::string_view symbol, std::size_t ahead = 0) const { return peek(ahead).text == symbol; }

  bool takes(std::string_view symbol) {
    if (!sees(symbol)) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!takes(symbol)) expected(fmt::format("'{}'", symbol));
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (peek().kind == Token::Kind::end) refuse({}, "expected {} at the end", what);
    const auto column = peek().text.data() - tokens_.front().text.data() + 1;
    refuse({}, "expected {} before '{:.40}' (character {})", what, peek().text, column);
  }

  // Reads as far as the operators bind at least as tightly as `least`. All recursion passes through here.
  Node expression(Precedence least = Precedence::conditional) {
    if (nesting_++ > max_nesting) refuse({}, "it nests more than {} deep; simplify it", max_nesting);
    Node node = prefixed(least);
    while (const std::optional<Operator> op = takes_operator(least)) {
      if (precedence_of(*op) == Precedence::comparison) {
        chain(node, *op);
      } else {
        wrap(node, Kind::binary, *op);
        adopt(node, expression(*op == Operator::power ? Precedence::sign : tighter(precedence_of(*op))));
      }
    }
    if (least == Precedence::conditional && takes("if")) {
      wrap(node, Kind::conditional);
      adopt(node, expression(Precedence::logical_or));
      expect("else");
      adopt(node, expression());
    }
    --nesting_;
    return node;
  }

  std::optional<Operator> takes_operator(Precedence least) {
    const std::optional<Operator> op = sees("not") && sees("in", 1) ? Operator::not_in : binary_operator(peek().text);
    if (!op || precedence_of(*op) < least) return std::nullopt;
    next_ += op == Operator::not_in ? 2U : 1U;
    return op;
  }

  void chain(Node& node, Operator first) {
    wrap(node, Kind::comparison);
    for (std::optional<Operator> op = first; op; op = takes_operator(Precedence::comparison)) {
      node.comparisons.push_back(*op);
      adopt(node, expression(Precedence::bit_or));
    }
  }

  Node prefixed(Precedence least) {
    const std::optional<Operator> op = unary_operator(peek().text);
    if (!op || precedence_of(*op) < least) return indexed();
    ++next_;
    // The least integer can be written only with its sign.
    if (op == Operator::negate && peek().kind == Token::Kind::number && !sees("**", 1) && !sees("[", 1)) {
      return {.value = number_value(tokens_[next_++].text, true)};
    }
    Node node = expression(precedence_of(*op));
    // "-0" reads as 0 just above, so "-(0)" must too.
    if (op == Operator::negate && node.kind == Kind::constant && node.value == Value{0}) return node;
    wrap(node, Kind::unary, *op);
    return node;
  }

  Node indexed() {
    Node node = atom();
    while (takes("[")) {
      wrap(node, Kind::index);
      adopt(node, expression());
      expect("]");
    }
    return node;
  }

  Node atom() {
    if (takes("(")) return bracketed(")");
    if (takes("[")) return bracketed("]");
    if (peek().kind == Token::Kind::symbol || peek().kind == Token::Kind::end) expected("a value");
    const Token& token = tokens_[next_++];
    if (token.kind == Token::Kind::number) return {.value = number_value(token.text, false)};
    if (token.kind == Token::Kind::constant) return {.value = token.value};
    return takes("(") ? call(token.text) : Node{.kind = Kind::name, .name = std::string(token.text)};
  }

  Node bracketed(std::string_view close) {
    if (takes(close)) return {.kind = Kind::list};
    const bool square = close == "]";
    Node node = expression();
    if (sees("for")) {
      clauses(node, square ? Kind::comprehension : Kind::generator);
    } else if (square || sees(",")) {
      more_items(node, close);
    }
    expect(close);
    return node;
  }

  Node call(std::string_view name) {
    Node node;
    if (!sees(")")) {
      node = expression();
      if (sees("for")) clauses(node, Kind::generator);
      more_items(node, ")");
    }
    expect(")");
    node.kind = Kind::call;
    node.function = function_called(name, node.children.size());
    return node;
  }

  // Turns a first item into the list of it and the rest.
  void more_items(Node& node, std::string_view close) {
    wrap(node, Kind::list);
    while (takes(",") && !sees(close)) adopt(node, expression());
  }

  // Turns an item into a comprehension.
  void clauses(Node& node, Kind kind) {
    wrap(node, kind);
    while (sees("for") || sees("if")) {
      Node clause{.kind = sees("for") ? Kind::loop : Kind::filter};
      ++next_;
      if (clause.kind == Kind::loop) {
        if (peek().kind != Token::Kind::name) expected("a name");
        clause.name = tokens_[next_++].text;
        if (sees(",")) refuse({}, "'for' takes one name; index it, as in p[0] * p[1] for p in pairs");
        expect("in");
      }
      adopt(clause, expression(Precedence::logical_or));
      adopt(node, std::move(clause));
    }
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t nesting_ = 0;
};

// The `loop` nodes whose variables can be seen, those of the innermost comprehension first.
using Loops = std::vector<const Node*>;

const Node* loop_named(const Loops& loops, const std::string& name) {
  const auto found = std::ranges::find(loops, name, &Node::name);
  return found == loops.end() ? nullptr : *found;
}

void resolve(Node& node, const Loops& visible, std::size_t& slot_count);

// As in Python, a comprehension's variables are seen in all of it but the list of its first loop.
void resolve_comprehension(Node& node, const Loops& outer, std::size_t& slot_count) {
  Loops visible;
  for (Node& clause : node.children) {
    if (clause.kind != Kind::loop) continue;
    const Node* namesake = loop_named(visible, clause.name);
    clause.slot = namesake != nullptr ? namesake->slot : slot_count++;
    visible.push_back(&clause);
  }
  visible.insert(visible.end(), outer.begin(), outer.end());
  for (Node& child : node.children) resolve(child, &child == &node.children[1] ? outer : visible, slot_count);
}

// Tells variables from the scope's names. That must wait for the whole tree, since `for` follows its uses.
void resolve(Node& node, const Loops& visible, std::size_t& slot_count) {
  if (node.kind == Kind::comprehension || node.kind == Kind::generator) {
    resolve_comprehension(node, visible, slot_count);
  } else if (const Node* loop = node.kind == Kind::name ? loop_named(visible, node.name) : nullptr) {
    node.kind = Kind::variable;
    node.slot = loop->slot;
  } else {
    for (Node& child : node.children) resolve(child, visible, slot_count);
    if (node.kind == Kind::call && node.function == Function::len && node.children[0].kind == Kind::name) {
      node = {.kind = Kind::name, .name = to_string(node)};
    }
  }
}

}  // namespace

Node parse(std::string_view text) {
  if (text.size() > max_text_bytes) refuse({}, "it is longer than {}", counted(max_text_bytes, "character"));
  Node tree = Parser(text).whole();
  std::size_t slot_count = 0;
  resolve(tree, {}, slot_count);
  return tree;
}

}  // namespace lt::expression
