#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/expression/syntax.hpp"
#include "tuner/model/space/space.hpp"

namespace lt {

// How the names in a condition get their values from a point.
struct ConditionInputs {
  const std::vector<Dimension>& dimensions;
  std::function<std::set<std::size_t>(const std::string& name)> dimensions_behind;
  // Gives at least `names`, and reads no dimensions but those behind them.
  std::function<Bindings(const Point&, const std::set<std::string>& names)> scope_at;
};

// A condition made quick to ask at millions of points. Each part of it that reads few combinations becomes a table, and
// what joins those parts is done on plain numbers. It gives no answer where it meets anything else, or an error: the
// expression itself must then be asked.
std::function<std::optional<bool>(const Point&)> compile_condition(const Node& tree, const ConditionInputs& inputs);

}  // namespace lt
