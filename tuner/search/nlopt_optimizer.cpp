#include "tuner/search/nlopt_optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>
#include <memory>
#include <new>

namespace lt {
namespace {

struct Progress {
  const Objective& objective;
  nlopt_opt optimizer;
  std::vector<double> best;
  double lowest = std::numeric_limits<double>::infinity();
  bool stopped = false;
  std::exception_ptr error;
};

// Some algorithms go on for a while after they are told to stop, and no exception may pass through NLopt's C.
double evaluate(unsigned size, const double* coordinates, double* gradient, void* data) {
  auto& progress = *static_cast<Progress*>(data);
  const std::span x(coordinates, size);
  std::optional<double> value;
  try {
    if (!progress.stopped && std::ranges::all_of(x, [](double coordinate) { return std::isfinite(coordinate); }))
      value = progress.objective(x, {gradient, gradient != nullptr ? size : 0});
  } catch (...) {
    progress.error = std::current_exception();
  }
  if (!value) {
    progress.stopped = true;
    nlopt_force_stop(progress.optimizer);
  } else if (*value < progress.lowest) {
    progress.lowest = *value;
    std::ranges::copy(x, progress.best.begin());
  }
  return value.value_or(0);
}

}  // namespace

std::vector<double> minimize(const Minimization& how, std::vector<double> start, const Objective& objective) {
  const std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> owner(
      nlopt_create(how.algorithm, static_cast<unsigned>(start.size())), nlopt_destroy);
  if (!owner) throw std::bad_alloc();
  for (double& coordinate : start) coordinate = std::clamp(coordinate, how.lower, how.upper);
  Progress progress{objective, owner.get(), start};
  nlopt_set_min_objective(owner.get(), evaluate, &progress);
  nlopt_set_lower_bounds1(owner.get(), how.lower);
  nlopt_set_upper_bounds1(owner.get(), how.upper);
  nlopt_set_maxeval(owner.get(), how.most_evaluations);
  nlopt_set_population(owner.get(), how.population);
  nlopt_set_xtol_abs1(owner.get(), how.tolerance);
  if (how.first_step > 0) nlopt_set_initial_step1(owner.get(), how.first_step);
  if (how.algorithm == NLOPT_LD_LBFGS) nlopt_set_vector_storage(owner.get(), 10);
  nlopt_srand(how.seed);
  double lowest = 0;
  nlopt_optimize(owner.get(), start.data(), &lowest);
  if (progress.error) std::rethrow_exception(progress.error);
  return progress.best;
}

}  // namespace lt
