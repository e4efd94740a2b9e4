#pragma once

#include <cstddef>

// Far above real use, and low enough that no expression takes a second, 200 MB or much of a thread's stack.
namespace lt::expression {

constexpr std::size_t max_text_bytes = 100'000;
constexpr std::size_t max_name_bytes = 255;
constexpr std::size_t max_nesting = 100;  // of brackets and right operands in the text, and of lists in a value
constexpr std::size_t max_height = 500;   // of the tree, which a chain such as a + b + c deepens without nesting
constexpr std::size_t max_items = 1'000'000;
constexpr std::size_t max_steps = 10'000'000;
constexpr std::size_t max_condition_steps = 100'000;  // since a condition is asked of every config

}  // namespace lt::expression
