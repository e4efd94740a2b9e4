#pragma once

#include <functional>

#include "tuner/measure/harness.cuh"
#include "tuner/model/spec/spec.hpp"

// How closely an output must match. Nothing here touches a GPU.
namespace lt {

// The numbers from one pointer to the next. A framework's pool holds many such arrays, each with numbers of its own
// size.
struct OutputArray {
  harness::Range range;
  harness::Range changed;  // from the first number that the reference changed to the last
  double magnitude = 0;    // of the numbers that it changed
  double margin_magnitude = 0;
  bool is_input = false;
  bool holds_integers = false;
  double rounding = 0;        // what the reference's differences from itself allow
  double largest_update = 0;  // of an update in place that is too small for the usual tolerance to notice
};

// `launch` counts what the reference changed in `range`, and `count_all` counts every number of a range as changed.
// A pool's one type may not be that of all its numbers.
OutputArray describe_array(harness::Range range, harness::ExponentHistogram launch, Scalar scalar, bool is_pool,
                           const std::function<harness::ExponentHistogram(harness::Range)>& count_all);

// A tolerance that is not given suits the types and the size of the numbers.
harness::Limits limits_for(const OutputArray& array, const Tolerance& tolerance, Scalar got, Scalar wanted);

// How far candidates may differ, where the reference differs from itself by `difference`. Nothing where rounding cannot
// explain that.
std::optional<double> allowed_rounding(const OutputArray& array, Scalar scalar, double difference);

// The sum, the least or the greatest number of a buffer.
long double fold_of(Compare compare, const harness::BufferStats& stats, Scalar scalar);

// `terms_norm` is the root of the sum of the squares of the numbers that gave `got`.
bool folds_agree(Compare compare, long double got, long double wanted, const harness::Limits& limits,
                 const Tolerance& tolerance, double terms_norm);

}  // namespace lt
