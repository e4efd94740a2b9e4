#include "tuner/expression/sequences.hpp"

#include <algorithm>
#include <compare>
#include <iterator>
#include <utility>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"
#include "tuner/expression/arithmetic.hpp"

namespace lt::expression {
namespace {

// At these prices a step takes about ten bytes at most.
constexpr std::size_t steps_per_item = 4;
constexpr std::size_t text_bytes_per_step = 4;
constexpr std::size_t steps_per_allocation = 4;

std::size_t steps_to_copy(const Value& value, std::size_t nesting = 0) {
  if (const auto* text = value.get_if<std::string>()) return steps_per_allocation + text->size() / text_bytes_per_step;
  const auto* list = value.get_if<List>();
  if (list == nullptr) return 0;
  if (nesting > max_nesting) refuse({}, "lists nest more than {} deep", max_nesting);
  std::size_t steps = steps_per_allocation;
  for (const Value& item : *list) steps += steps_per_item + steps_to_copy(item, nesting + 1);
  return steps;
}

void check_size(std::size_t size) {
  if (size > max_items) refuse({}, "it makes a list or text of more than {}", counted(max_items, "item"));
}

// Values of unlike types are unequal, and an error only if the caller `needs_order`.
std::partial_ordering order(const Value& left, const Value& right, bool needs_order) {
  if (const auto a = as_integer(left), b = as_integer(right); a && b) return *a <=> *b;
  if (const auto *a = left.get_if<double>(), *b = right.get_if<double>(); a && b) return *a <=> *b;
  if (const auto a = as_number(left), b = as_number(right); a && b) return *a <=> *b;
  if (const auto *a = left.get_if<std::string>(), *b = right.get_if<std::string>(); a && b) return *a <=> *b;
  if (const auto *a = left.get_if<List>(), *b = right.get_if<List>(); a && b) {
    const auto order_items = [&](const Value& x, const Value& y) { return order(x, y, needs_order); };
    return std::lexicographical_compare_three_way(a->begin(), a->end(), b->begin(), b->end(), order_items);
  }
  if (needs_order) refuse({}, "cannot order {} and {}", brief(left), brief(right));
  return std::partial_ordering::unordered;
}

bool contains(const Value& whole, const Value& part) {
  if (const auto* list = whole.get_if<List>()) {
    return std::ranges::any_of(*list, [&](const Value& item) { return std::is_eq(order(part, item, false)); });
  }
  const auto* text = whole.get_if<std::string>();
  const auto* word = part.get_if<std::string>();
  if (text == nullptr || word == nullptr) refuse({}, "cannot look for {} in {}", brief(part), brief(whole));
  // Linear, where std::string::find may be quadratic.
  return memmem(text->data(), text->size(), word->data(), word->size()) != nullptr;
}

template <class Sequence>
std::optional<Value> joined(Value& left, Value& right, StepLimit& budget) {
  auto* head = std::get_if<Sequence>(&left.data);
  auto* tail = std::get_if<Sequence>(&right.data);
  if (head == nullptr || tail == nullptr) return std::nullopt;
  const std::size_t size = head->size() + tail->size();
  budget.spend_on_items(size, size);
  head->insert(head->end(), std::make_move_iterator(tail->begin()), std::make_move_iterator(tail->end()));
  return std::move(left);
}

template <class Sequence>
std::optional<Value> repeated(const Value& value, const Value& times, StepLimit& budget) {
  const auto* part = value.get_if<Sequence>();
  const std::optional<std::int64_t> asked = as_integer(times);
  if (part == nullptr || !asked) return std::nullopt;
  Sequence whole;
  if (part->empty() || *asked <= 0) return Value{whole};
  const auto count = static_cast<std::size_t>(*asked);
  check_size(count);
  check_size(count * part->size());
  budget.spend(count * steps_to_copy(value));
  whole.reserve(count * part->size());
  for (std::size_t i = 0; i < count; ++i) std::ranges::copy(*part, std::back_inserter(whole));
  return Value{std::move(whole)};
}

template <class Sequence>
std::optional<Value> on_sequences(Operator op, Value& left, Value& right, StepLimit& budget) {
  if (op == Operator::add) return joined<Sequence>(left, right, budget);
  if (op != Operator::multiply) return std::nullopt;
  return as_integer(left) ? repeated<Sequence>(right, left, budget) : repeated<Sequence>(left, right, budget);
}

std::int64_t integer_for(std::string_view user, const Value& value) {
  if (const std::optional<std::int64_t> integer = as_integer(value)) return *integer;
  refuse({}, "{} takes an integer, not {}{}", user, brief(value), as_number(value) ? "; use '//' or int()" : "");
}

}  // namespace

void StepLimit::spend_on_items(std::size_t count, std::size_t size) {
  check_size(size);
  spend(count * steps_per_item);
}

Value StepLimit::copy(const Value& value) {
  if (const auto* integer = value.get_if<std::int64_t>()) return {*integer};
  spend(steps_to_copy(value));
  return value;
}

void StepLimit::run_out() const { refuse({}, "it takes more than {}; use shorter lists", counted(steps_, "step")); }

bool is_true(const Value& value) {
  if (const auto* real = value.get_if<double>()) return *real != 0;
  if (const auto* text = value.get_if<std::string>()) return !text->empty();
  if (const auto* list = value.get_if<List>()) return !list->empty();
  return as_integer(value) != 0;
}

bool compare(Operator op, const Value& left, const Value& right) {
  switch (op) {
    case Operator::equal: return std::is_eq(order(left, right, false));
    case Operator::not_equal: return std::is_neq(order(left, right, false));
    case Operator::less: return std::is_lt(order(left, right, true));
    case Operator::less_equal: return std::is_lteq(order(left, right, true));
    case Operator::greater: return std::is_gt(order(left, right, true));
    case Operator::greater_equal: return std::is_gteq(order(left, right, true));
    default: return contains(right, left) == (op == Operator::in);
  }
}

Value combine(Operator op, Value&& left, Value&& right, StepLimit& budget) {
  if (!as_integer(left) || !as_integer(right)) {
    if (auto list = on_sequences<List>(op, left, right, budget)) return std::move(*list);
    if (auto text = on_sequences<std::string>(op, left, right, budget)) return std::move(*text);
  }
  return calculate(op, left, right);
}

Value item_at(Value&& list, const Value& index) {
  auto* items = std::get_if<List>(&list.data);
  if (items == nullptr) refuse({}, "cannot index {}, which is not a list", brief(list));
  const std::int64_t position = integer_for("indexing", index);
  const std::int64_t size = std::ssize(*items);
  if (position < -size || position >= size) {
    refuse({}, "index {} is outside a list of {}", position, counted(items->size(), "item"));
  }
  return std::move((*items)[static_cast<std::size_t>(position < 0 ? position + size : position)]);
}

Value length_of(const Value& value) {
  if (const auto* list = value.get_if<List>()) return {std::ssize(*list)};
  const auto* text = value.get_if<std::string>();
  if (text == nullptr) refuse({}, "len takes a list, text or a buffer's name, not {}", brief(value));
  return {std::ranges::count_if(*text, [](char c) { return (c & 0xc0) != 0x80; })};  // characters, not bytes
}

Value range(const Value& start, const Value& stop, const Value& step, StepLimit& budget) {
  const __int128_t first = integer_for("range", start);
  const __int128_t span = integer_for("range", stop) - first;
  const std::int64_t stride = integer_for("range", step);
  if (stride == 0) refuse({}, "the step of range is 0");
  const auto count =
      static_cast<std::size_t>(std::max<__int128_t>((span + stride - (stride > 0 ? 1 : -1)) / stride, 0));
  budget.spend_on_items(count, count);
  List items(count);
  for (std::size_t i = 0; i < count; ++i) items[i].data = static_cast<std::int64_t>(first + __int128_t{stride} * i);
  return {std::move(items)};
}

}  // namespace lt::expression
