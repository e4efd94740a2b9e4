#pragma once

#include "tuner/header/runtime/value.hpp"

// A rule's lists. None is stored: each is a function that hands its items to a visitor, one by one.
namespace launchtune_runtime {

template <class Walk>
struct List {
  Walk walk;
};
template <class Walk>
List(Walk) -> List<Walk>;

template <class Walk, class Step>
constexpr Value fold(const List<Walk>& list, Value total, const Step& step) {
  list.walk([&](const Value& item) { total = step(total, item); });
  return total;
}

template <class Walk>
constexpr Value len(const List<Walk>& list) {
  return fold(list, 0, [](const Value& count, const Value& item) { return item.is_valid() ? count + 1 : invalid; });
}

template <class... Items>
constexpr auto generate(const Items&... items) {
  return List{[=]([[maybe_unused]] const auto& visit) { (visit(Value(items)), ...); }};
}

template <class Then, class Otherwise>
constexpr auto when(const Value& condition, const List<Then>& then, const List<Otherwise>& otherwise) {
  return List{[=](const auto& visit) {
    if (!condition.is_valid()) return visit(invalid);
    return condition.holds() ? then.walk(visit) : otherwise.walk(visit);
  }};
}

// Python builds a list whole, so one invalid item spoils it, wherever that stands. A generator may be left before.
template <class Walk>
constexpr auto listed(const List<Walk>& items) {
  return when(len(items), items, generate());
}

template <class Walk, class Body>
constexpr auto for_each(const List<Walk>& list, const Body& body) {
  return List{[=](const auto& visit) {
    list.walk([&](const Value& item) { return item.is_valid() ? body(item).walk(visit) : visit(invalid); });
  }};
}

constexpr auto range(const Value& start, const Value& stop, const Value& step) {
  return List{[=](const auto& visit) {
    const bool is_sound = integers(start, stop) && step.is_integer() && step.holds();
    if (!is_sound || (stop.real - start.real) / step.real > 1e6) return visit(invalid);
    for (Value item = +start; (step.integer > 0 ? item < stop : item > stop).holds(); item = item + step) visit(item);
  }};
}

template <class Head, class Tail>
constexpr auto operator+(const List<Head>& head, const List<Tail>& tail) {
  return listed(List{[=](const auto& visit) {
    head.walk(visit);
    tail.walk(visit);
  }});
}

template <class Walk>
constexpr Value sum(const List<Walk>& list) {
  return fold(list, 0, [](const Value& total, const Value& item) { return total + item; });
}

template <class Walk>
constexpr Value any(const List<Walk>& list) {
  return fold(list, false, [](const Value& found, const Value& item) { return either(found, !!item); });
}

template <class Walk>
constexpr Value all(const List<Walk>& list) {
  return fold(list, true, [](const Value& so_far, const Value& item) { return both(so_far, !!item); });
}

template <class Walk>
constexpr Value contains(const List<Walk>& list, const Value& wanted) {
  const auto step = [&](const Value& found, const Value& item) { return either(found, equal(item, wanted)); };
  return wanted.is_valid() ? fold(list, false, step) : invalid;
}

template <class Walk>
constexpr Value at(const List<Walk>& list, const Value& index) {
  const Value place = index.integer < 0 ? index + len(list) : index;
  std::int64_t next = 0;
  const auto step = [&](const Value& found, const Value& item) { return next++ == place.integer ? item : found; };
  return place.is_integer() ? fold(list, invalid, step) : invalid;
}

template <class Walk>
constexpr Value min(const List<Walk>& list) {
  return fold(list, at(list, 0), lesser);
}

template <class Walk>
constexpr Value max(const List<Walk>& list) {
  return fold(list, at(list, 0), greater);
}

}  // namespace launchtune_runtime
