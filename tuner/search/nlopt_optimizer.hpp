#pragma once

#include <nlopt.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace lt {

struct Minimization {
  nlopt_algorithm algorithm{};
  double lower = 0;  // the bounds of every coordinate
  double upper = 1;
  int most_evaluations = 0;
  unsigned long seed = 0;
  unsigned population = 0;  // 0: the algorithm's own choice
  double first_step = 0;    // likewise
  double tolerance = 0;     // on each coordinate
};

// Gives the value at `x`, or nothing to stop. `gradient` is empty for an algorithm that needs none.
using Objective = std::function<std::optional<double>(std::span<const double> x, std::span<double> gradient)>;

// The lowest point that NLopt evaluated, however it ended, or else the start. Passes on what the objective throws.
std::vector<double> minimize(const Minimization& how, std::vector<double> start, const Objective& objective);

}  // namespace lt
