#pragma once

#include <cstddef>

#include "tuner/expression/limits.hpp"
#include "tuner/expression/syntax.hpp"

// Python's lists and text, and what it does with values of any type.
namespace lt::expression {

// What one evaluation may still do. Memory is paid for before it is taken, and nothing walks a value more often than
// it was paid for, so this bounds both memory and time.
class StepLimit {
 public:
  explicit StepLimit(std::size_t steps) : steps_(steps), steps_left_(steps) {}

  void spend(std::size_t steps) {
    if (steps > steps_left_) run_out();
    steps_left_ -= steps;
  }
  // For making `count` items of a list that is then `size` long.
  void spend_on_items(std::size_t count, std::size_t size);
  Value copy(const Value& value);

 private:
  [[noreturn]] void run_out() const;

  std::size_t steps_;
  std::size_t steps_left_;
};

bool is_true(const Value& value);
// `op` is from `equal` to `not_in`.
bool compare(Operator op, const Value& left, const Value& right);
// `op` is from `bit_or` to `power`. Joins and repeats lists and text, and calculates with numbers.
Value combine(Operator op, Value&& left, Value&& right, StepLimit& budget);

Value item_at(Value&& list, const Value& index);
Value length_of(const Value& value);
Value range(const Value& start, const Value& stop, const Value& step, StepLimit& budget);

}  // namespace lt::expression
